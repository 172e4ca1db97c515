"""Exports that read the index, and --where."""

import json
from pathlib import Path

import pytest
from psycopg.conninfo import make_conninfo
from python_calamine import CalamineWorkbook
from warcio.archiveiterator import ArchiveIterator

from ampelopsis import Crawl, UsageError
from harness import column
from mockweb import links, ok, redirect


@pytest.fixture
def site(serve):
    return serve(
        {
            "/": links("/long", "/short", "/moved"),
            "/long": [ok(f"<title>Long</title><h1>Tea</h1><p>{verb} the water and wait.") for verb in ("Boil", "Heat")],
            "/short": ok("<title>Short</title><p>Milk"),
            "/moved": redirect("/short"),
        }
    )


def files(folder):
    return {path.name: path.read_text() for path in Path(folder).rglob("*.md")}


def test_a_condition_picks_rows_files_and_records(site, crawled, cli):
    crawl = crawled(site.url)
    crawl.sql("create view mine as select url, text from passages")
    assert crawl.export("mine.jsonl", "mine", where="text like '%water%' -- a remark").count == 1
    assert json.loads(Path("mine.jsonl").read_text())["text"] == "# Tea\n\nBoil the water and wait."
    assert crawl.export("corpus/").written == 3
    assert "0 files written, 2 removed" in cli("export", "-o", "corpus/", "--where", "words > 1 and depth = 1").stderr
    assert list(files("corpus")) == ["long.md"]
    crawl.export("some.warc", where="status = 302 or title = 'Short'")
    with open("some.warc", "rb") as file:
        found = {record.rec_headers["WARC-Target-URI"] for record in ArchiveIterator(file)}
    assert found == {None, f"{site.url}/moved", f"{site.url}/short"}


def test_contents_and_passages_are_made_for_their_export(site, crawled):
    crawl = crawled(site.url)
    crawl.export("passages.xlsx", "passages", where="url like '%/long'")
    head, row = CalamineWorkbook.from_path("passages.xlsx").get_sheet_by_index(0).to_python()
    assert dict(zip(head, row, strict=True))["text"] == "# Tea\n\nBoil the water and wait."
    crawl.recrawl()
    crawl.export("contents.jsonl", "contents", where="title = 'Long'")
    assert json.loads(Path("contents.jsonl").read_text())["markdown"].endswith("Heat the water and wait.")


@pytest.mark.parametrize("path", ["out.csv", "out/", "out.warc"])
def test_a_bad_condition_writes_nothing(watcher, path):
    for condition, message in {"nothing = 1": "does not exist", " ": "empty", "lo_create(0) > 0": "lo_create"}.items():
        with pytest.raises(UsageError, match=message):
            watcher.export(path, where=condition)
    assert list(Path().iterdir()) == []


def test_a_reader_makes_what_the_index_lacks(site, crawled, dsn, caplog):
    crawl = crawled(site.url)
    crawl.sql("create role corpus_reader")
    crawl.grant("corpus_reader")
    with Crawl(dsn=make_conninfo(dsn, options="-c role=corpus_reader")) as reader:
        assert reader.export("theirs/").written == 3
        assert column(crawl, "select count(markdown) from contents") == [0]
        crawl.export("ours/")
        assert files("theirs") == files("ours")
        crawl.recrawl()
        assert reader.export("theirs/").written == 1
        assert "Heat the water" in files("theirs")["long.md"]
        reader.search("water")
        assert "behind, and this role can only read" in caplog.text


def test_an_export_that_could_read_no_page_fails(site, cli):
    done = cli("crawl", site.url, "--set", "content_selector=.nowhere", "-o", "corpus/", status=1)
    assert "content_selector matches nothing" in done.stderr and "the export is empty" in done.stderr


def test_a_page_with_a_problem_is_told(site, crawled, caplog):
    crawl = crawled(site.url)
    crawl.sql("update amp_body set frame = 'x' where hash = (select content_hash from amp_fetch where size = 27)")
    done = crawl.export("corpus/")
    assert (done.count, done.unreadable) == (2, 1)
    assert f"{site.url}/short has no Markdown" in caplog.text
