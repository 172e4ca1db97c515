"""Search in each mode: what is found, in which order, and what keeps its index right."""

import json
import math
import random

import psycopg
import pytest

from ampelopsis.analysis.search import rank
from ampelopsis.config.settings import Settings
from ampelopsis.db import vectors
from ampelopsis.errors import UsageError
from ampelopsis.workers.index.embedding_model import EmbeddingModel
from mockweb import ok, reply

MEGABYTE_OF_TERMS = " ".join(f"{n:020}x{n:020}" for n in range(30000))


@pytest.fixture
def searchable(serve, crawled):
    """Crawls these pages. Returns the crawl, and a function from words to the paths that `any` finds."""

    def searchable(pages, **settings):
        routes = {path: ok(page) if isinstance(page, str) else page for path, page in pages.items()}
        site = serve({"/": ok("".join(f'<a href="{path}"></a>' for path in pages))} | routes)
        crawl = crawled(site.url, **settings)

        def found(words, mode="any", under=None):
            hits = crawl.search(words, mode=mode, under=under and site.host + under)
            return [hit["link"].removeprefix(site.url) for hit in hits]

        return crawl, found

    return searchable


def test_words_are_found_as_they_are_typed(searchable):
    crawl, found = searchable({
        "/git": "<p>Set <code>core.hooksPath</code> or max_wal_size first.",
        "/file": "<p>Open /etc/app/config.yaml and read it slowly, line by line.",
        "/apart": "<p>A yaml config.",
        "/angle": "<p>Give a &lt;pathspec&gt; <a href='/git?target'>here</a>.",
        "/code": "<p>A <code>&lt;br&gt;</code> in<sup>2</sup>.<pre>rows[0](callback)</pre><p>Or <a href='/git?target'>`that`</a>",
        "/list": "<ul><li>New<h2>Teapot</h2></ul>",
        "/zh": "<html lang=zh><p>我们使用数据库保存网页。",
        "/ja": "<html lang=ja><p>東京でラーメンを食べました。",
        "/de": "<html lang=de><p>Die Häuser",
        "/big": f"<meta name=description content='{MEGABYTE_OF_TERMS}'><p>First and omega",
    }, max_depth=1)  # fmt: skip
    expected = {
        "hooksPath": ["/git"], "CORE.HOOKSPATH": ["/git"], "wal": ["/git"], "config.yaml": ["/file", "/apart"],
        "pathspec": ["/angle"], "<pathspec>": ["/angle"], "target": [], "数据库": ["/zh"], "ラーメン": ["/ja"],
        "食": ["/ja"], "Haus": ["/de"], "'); -- \\ (": [], "": [], "omega": ["/big"],
        "<br>": ["/code"], "callback": ["/code"], "sup": [],
    }  # fmt: skip
    assert {words: found(words) for words in expected} == expected
    expected |= {
        "config.yaml": ["/file"],
        "sets hooksPath": ["/git"],
        "hooksPath slowly": [],
        "hooksPath -set": [],
        "set-wal": [],
    }
    assert {words: found(words, "all") for words in expected} == expected
    assert crawl.search("hookspath", mode="any")[0]["snippet"] == "Set core.«hooksPath» or max_wal_size first."
    assert "#" not in crawl.search("teapot", mode="any")[0]["snippet"]
    assert crawl.search("数据库", mode="any")[0]["snippet"] == "我们使用«数据库»保存网页。"


def test_scores_are_bm25(searchable):
    chance, vocabulary = random.Random(1), [f"w{n}" for n in range(30)]
    texts = [chance.choices(vocabulary, [1 / (n + 1) ** 1.5 for n in range(30)], k=20 + n) for n in range(40)]
    crawl, _ = searchable({f"/{n}": "<p>" + " ".join(text) for n, text in enumerate(texts)})
    mean = sum(map(len, texts)) / len(texts)

    def score(word, text):
        pages, count = sum(word in each for each in texts), text.count(word)
        weight = math.log(1 + (len(texts) - pages + 0.5) / (pages + 0.5))
        return weight * 2.2 * count / (count + 1.2 * (0.25 + 0.75 * len(text) / mean))

    for size in range(1, 12):
        words = ["w0", *chance.sample(vocabulary[1:], size)]
        best = sorted((sum(score(word, text) for word in words) for text in texts), reverse=True)[:3]
        assert [hit["score"] for hit in crawl.search(" ".join(words), 3, mode="any")] == pytest.approx(best, rel=1e-5)

    for max_scored, flags in [(7, [True] * 7), (41, [False] * 40), (None, [False] * 40)]:
        ranked = rank(crawl.connect(), crawl.config, "w0 w20", 50, "any", None, max_scored)
        assert [page.is_of_sample for page in ranked] == flags


def test_one_hit_a_page_with_its_passage(searchable, cli):
    guide = "<h1>Vines</h1><p>They climb.<h2 id=cut>Pruning</h2><p>Prune in winter.<h2 id=feed>Feeding</h2><p>Not in winter."
    days = {70: "Sowed the roses. Roses again.", 80: "Sowing beans.", 90: "东京下雨了"}
    log = "".join(f"<h2 id=d{n}>Day</h2><p>{days.get(n, f'Beans, lot{n:04}.')}" for n in range(100))
    crawl, found = searchable({"/docs/guide": guide, "/copy/guide": guide, "/docs-old": "<p>Winter came.", "/log": log})
    with pytest.raises(psycopg.Error, match="not been indexed"):
        crawl.connect().connection.execute("select search('winter', mode => 'any')")
    question = "when should I prune, winter or spring"
    assert found(question) == ["/docs/guide#cut", "/docs-old"]
    assert found(question, under="/copy/") == ["/copy/guide#cut"]
    assert found("feeding winter", under="/docs") == found("feeding winter", "all", "/docs") == ["/docs/guide#feed"]
    assert len(crawl.sql("select * from search('winter spring', mode => 'any')")) == 2
    assert [found(words) for words in ("sow a bean", "rose", "下雨")] == [["/log#d80"], ["/log#d70"], ["/log#d90"]]
    assert found("lot0095") == ["/log#d95"]
    done = cli("search", "prune", "spring")
    assert "#cut" in done.stdout and "--mode any" in done.stderr
    assert json.loads(cli("search", "--json", "prune", "spring").stdout) == []
    assert cli("search", "--mode", "all", "prune", "spring").stdout == ""
    with pytest.raises(UsageError, match="no search mode"):
        found("winter", "some")


def test_edits_and_removals_reach_the_index_and_its_statistics(searchable):
    page = "<meta name=description content={}><p>The same text".format
    crawl, found = searchable(
        {"/a": [ok(page("apples")), ok(page("pears"))], "/b": [ok("<p>Plums text"), reply("410 Gone")]}
    )
    for mode in ("all", "any"):
        assert [found(word, mode) for word in ("apples", "pears", "plums")] == [["/a"], [], ["/b"]]
    crawl.recrawl()
    for mode in ("all", "any"):
        assert [found(word, mode) for word in ("apples", "pears", "plums")] == [[], ["/a"], []]
    assert crawl.sql("select pages from amp_term") == [{"pages": 1}] * 2
    assert crawl.sql("select pages, length from amp_term_totals") == [{"pages": 1, "length": 2}]


def test_search_by_meaning(searchable, tmp_path, monkeypatch):
    model = EmbeddingModel(Settings.embedding_model)
    pets = (
        "<h1>At home</h1><p>Notes.<h2 id=tax>Money</h2><p>File your return by April.<h2 id=dog>Walks</h2><p>{}".format
    )
    puppy = pets("A puppy needs a leash and a daily stroll.")
    crawl, found = searchable({
        "/home": [ok(puppy), ok(pets("Sourdough rises overnight before baking."))],
        "/old/home": [ok(puppy), reply("410 Gone")],
        "/car": "<p>Change the engine oil each year, says leaflet zq47.",
    })  # fmt: skip
    question = "exercising young dogs"
    assert found(question) == []
    assert found(question, "meaning") == found(question, "hybrid") == ["/home#dog", "/car"]
    assert found(question, "meaning", "/old") == ["/old/home#dog"]
    assert found("zq47", "hybrid")[0] == "/car" and found(" ", "hybrid") == []
    score = model.question("vehicles") @ model.passage("Change the engine oil each year, says leaflet zq47.")
    best = crawl.search("vehicles", 1, mode="meaning")
    assert best[0]["score"] == pytest.approx(score, abs=1e-4)

    # The exact scan, which servers without pgvector always use, gives what its index does.
    monkeypatch.setattr(vectors, "SCAN_ROWS", 2)
    assert crawl.search("vehicles", 50, mode="meaning")[:1] == best
    has_pgvector = crawl.sql("select 1 from pg_available_extensions where name = 'vector'")
    indexed = crawl.sql("select 1 from (table amp_vector limit 1) v, amp_nearest_vectors(v.recipe, v.vector)")
    assert len(indexed) == (len(crawl.sql("select 1 from passages")) if has_pgvector else 0)

    rows = "select xmin::text from amp_vector order by url_id, position limit 3"
    before = crawl.sql(rows)
    crawl.recrawl()
    crawl.index()
    assert crawl.status().unindexed == 0
    assert [old == new for old, new in zip(before, crawl.sql(rows), strict=True)] == [True, True, False]
    assert found("making bread", "meaning") == ["/home#dog", "/car"] and found("dogs", "meaning", "/old") == []

    with pytest.raises(UsageError, match=r"Cannot use embedding_model.*tokenizer\.json"):
        EmbeddingModel(str(tmp_path))
