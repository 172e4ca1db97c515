"""The index stage: contents, passages and their feed."""

import os
import select
import signal

from ampelopsis.db.records.indexing import NewContent
from harness import column, finished, until
from mockweb import links, ok, reply


def article(name, text="The first words."):
    return f"<title>{name}</title><main><h1>{name}</h1><p>{text}<h2 id=more>More</h2><p class=end>The last words."


def site_of(serve, pages):
    """Serves a dict of HTML that the test may change."""
    return serve(
        {
            "/": links(*pages),
            "/*": lambda request: ok(pages[request.target]) if request.target in pages else reply("404 Not Found"),
        }
    )


def one(crawl, query, *params):
    return column(crawl, query, *params)[0]


def test_nothing_is_done_until_it_is_asked_for_and_a_bad_page_stops_nothing(serve, crawled, cli):
    site = site_of(serve, {"/a": article("A"), "/b": article("B")})
    crawl = crawled(site.url)
    assert one(crawl, "select count(*) from amp_index_job") == 0
    assert column(crawl, "select markdown from contents") == [None] * 3
    assert cli.status()["unindexed"] == 3
    assert "3 pages behind" in cli("sql", "select count(*) from passages").stderr
    crawl.sql(
        "update amp_body set frame = substr(frame, 1, 20) where hash = (select decode(content_hash, 'hex') from fetches where url = %s)",
        [site.url + "/a"],
    )
    done = cli("index")
    assert "up to date: 2 pages" in done.stdout and "1 page has no Markdown" in done.stderr
    assert column(crawl, "select url from contents where markdown is null and problem is not null") == [site.url + "/a"]
    assert (one(crawl, "select count(markdown) from contents"), crawl.status().unindexed) == (2, 0)
    assert cli("sql", "select count(*) from passages").stderr == ""


def test_only_what_changed_or_is_cut_anew_is_in_the_feed(serve, crawled, open_crawl):
    pages = {"/a": article("A"), "/copy": article("A"), "/b": article("B"), "/nonce": article("N") + "<!-- 1 -->"}
    pages["/long"] = article("L", "A sentence of some length. " * 20)
    site = site_of(serve, pages)
    crawl = crawled(site.url)
    assert (crawl.index(), crawl.index()) == (6, 0)
    copies = crawl.sql("select url, duplicate_of from contents where duplicate_of is not null")
    assert copies == [{"url": site.url + "/copy", "duplicate_of": site.url + "/a"}]
    query = "select id, link, headings, text from passages where url = %s order by position"
    before = crawl.sql(query, [site.url + "/b"])
    assert [(row["headings"], row["text"]) for row in before] == [
        (["B"], "# B\n\nThe first words."),
        (["B", "More"], "## More\n\nThe last words."),
    ]
    cursor = list(crawl.content_changes_since())[-1].cursor

    pages |= {"/b": article("B", "Other words."), "/nonce": article("N") + "<!-- 2 -->"}
    crawl.recrawl()
    assert [(each.url, each.change) for each in crawl.content_changes_since(cursor)] == [(site.url + "/b", "changed")]
    after = crawl.sql(query, [site.url + "/b"])
    assert after[0]["id"] != before[0]["id"]
    assert after[1] == before[1]

    cursor = list(crawl.content_changes_since())[-1].cursor
    changes = open_crawl(passage_size=300).content_changes_since(cursor)
    assert [(each.url, each.change) for each in changes] == [(site.url + "/long", "changed")]


def test_the_stage_runs_beside_a_crawl(serve, crawled):
    crawl = crawled(site_of(serve, {"/a": article("A")}).url, index=True)
    assert one(crawl, "select count(markdown) from contents") == 2


def test_the_first_pages_can_be_searched_before_the_last_are_read(serve, crawled):
    crawl = crawled(site_of(serve, {f"/{n}": article(f"Page {n}") for n in range(120)}).url, parsers=1)
    assert crawl.index() == 121
    commits = column(crawl, "select product from amp_derived group by product, xmin::text order by xmin::text::bigint")
    assert commits == ["content", "terms", "content", "terms"]


def test_a_consumer_of_the_feed_ends_with_the_corpus(serve, crawled, cli, open_crawl):
    pages = {f"/{n}": article(f"Page {n}") for n in range(60)}
    site = site_of(serve, pages)
    crawl = crawled(site.url)
    copy, cursor = {}, 0

    def replay():
        nonlocal cursor
        for change in crawl.sql("select * from content_changes_since(%s)", [cursor]):
            cursor = change["cursor"]
            copy[change["url"]] = column(crawl, "select markdown from contents where url = %s", change["url"])
            if change["change"] == "gone":
                del copy[change["url"]]

    def corpus():
        return {row["url"]: [row["markdown"]] for row in crawl.sql("select url, markdown from contents")}

    # The indexer is killed while it waits to store its first results.
    blocker = open_crawl().connect().connection
    with blocker.transaction():
        blocker.execute("lock amp_content_change")
        indexer = cli.start("index", "--set", "lease_seconds=1")
        waiting = "select count(*) from pg_locks where not granted and relation = 'amp_content_change'::regclass"
        until(lambda: blocker.execute(waiting).fetchone()[0])
        os.killpg(indexer.pid, signal.SIGKILL)
    indexer.wait()
    replay()
    cli("index")
    replay()
    assert len(copy) == 61
    assert copy == corpus()

    pages["/1"] = article("Page 1", "Edited.")
    del pages["/2"]
    crawl.recrawl()
    crawl.purge(site.url + "/3")
    crawl.index()
    replay()
    assert "Edited." in copy[site.url + "/1"][0]
    assert len(copy) == 59
    assert copy == corpus()

    cli("index", "--set", "content_exclude=.end")
    replay()
    assert not any("last words" in markdown for [markdown] in copy.values())
    assert copy == corpus()


def test_a_follower_hears_of_new_pages(serve, open_crawl, cli):
    crawl = open_crawl()
    crawl.seed(site_of(serve, {"/a": article("A")}).url)
    follower = cli.start("index", "--follow")
    until(lambda: one(crawl, "select count(*) from amp_product"))
    crawl.run()
    until(lambda: one(crawl, "select count(markdown) from contents") == 2)
    follower.send_signal(signal.SIGTERM)
    finished(follower, 143)


class Preempted:
    """libpq in a process that loses its core within consume_input, after that has sent what was left and before it reads."""

    def __init__(self, pg):
        self._pg = pg

    def __getattr__(self, name):
        return getattr(self._pg, name)

    def consume_input(self):
        while self._pg.flush():
            select.select([], [self._pg.socket], [])
        select.select([self._pg.socket], [], [], 10)
        self._pg.consume_input()


def test_the_reply_to_a_large_hand_over_wakes_its_sender(serve, open_crawl, monkeypatch):
    crawl = open_crawl()
    crawl.seed(serve({}).url)
    session = crawl.connect()
    with monkeypatch.context() as patch:
        patch.setattr(session, "_pg", Preempted(session._pg))
        session.send("store_contents", contents=[NewContent(0, 0, None, "x" * 20_000_000, 1, None, None)], passages=[])
    assert select.select([session], [], [], 10)[0]
    session.finish()
