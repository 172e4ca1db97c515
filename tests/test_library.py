"""Streaming, stopping and awaiting a crawl, and reading its records."""

import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ampelopsis import RunFailedError, UsageError
from ampelopsis.analysis import extraction
from harness import column, until
from mockweb import links, ok, tree


def held_site(serve):
    """Eleven pages, of which /9 is answered only once the event is set."""
    routes, release = tree(1), threading.Event()

    def held(request):
        release.wait(60)
        return routes["/*"](request)

    return serve({"/9": held} | routes), release


def test_a_stream_yields_each_page_once_and_break_stops_it(serve, open_crawl, monkeypatch, caplog):
    def parse(page):
        yield from page.links()
        yield from ({"title": page.css("title::text").get(), "n": n, "markdown": page.markdown} for n in range(2))

    site, release = held_site(serve)
    crawl = open_crawl(parser=parse, extract={"head": {"title": "title"}}, content="all", timeout=60)
    crawl.seed(site.url)
    seen = []
    for page in crawl.stream():
        seen.append(page)
        assert until(lambda: crawl.status().pages > 1)
        break
    status = crawl.status()
    assert (status.complete, status.downloaders, status.parsers) == (False, 0, 0)
    release.set()
    seen += crawl.stream()
    assert sorted(page.url for page in seen) == column(crawl, 'select url from pages order by url collate "C"')
    assert (len(seen), seen[0].title, seen[0].url) == (11, "Page", f"{site.url}/")

    monkeypatch.setattr(extraction, "RECORDS_AT_ONCE", 3)
    records = list(crawl.items("parse"))
    assert [record["n"] for record in records] == [0, 1] * 11
    assert (len(list(crawl.items())), list(crawl.items("prase"))) == (33, [])
    assert "The crawl has some of: head, parse." in caplog.text
    table = crawl.to_arrow("select title, markdown, words from contents where url like %s", ["http%"])
    assert (table.num_rows, str(table.schema.field("words").type)) == (11, "int32")
    stored = {row["title"]: row["markdown"] for row in table.to_pylist()}
    assert (
        stored == {page.title: page.markdown for page in seen} == {r["title"].strip(): r["markdown"] for r in records}
    )
    assert crawl.to_arrow("select url from pages where url like '%none'").column_names == ["url"]
    with pytest.raises(UsageError, match="no columns"):
        crawl.to_arrow("delete from amp_url")

    site.routes = {"/3": ok("<title>Other</title>"), "/4": links(), "/5": b"HTTP/1.1 404 Gone\r\n\r\n"} | tree(1)
    crawl.queue_again()
    assert sorted(page.url[-1] for page in crawl.stream()) == ["3", "4"]


def test_stop_cancel_and_close_end_a_run_and_the_next_resumes(serve, open_crawl, watcher):
    site, release = held_site(serve)
    crawl = open_crawl(timeout=60)
    with pytest.raises(UsageError, match="no seeds"):
        list(crawl.stream())
    crawl.seed(site.url)

    with ThreadPoolExecutor() as pool:
        running = pool.submit(crawl.run)
        until(lambda: "/9" in site.targets)
        crawl.stop()
        status = running.result()
    assert (status.complete, status.downloaders) == (False, 0)

    async def main():
        working = asyncio.Event()
        task = asyncio.create_task(crawl.arun(progress=lambda status: status.downloaders and working.set()))
        await working.wait()
        assert crawl.status().queued
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert crawl.status().downloaders == 0

        task = asyncio.create_task(crawl.arun(follow=True))
        await asyncio.sleep(0)
        crawl.stop()
        assert not (await task).complete

    asyncio.run(main())
    crawl.seed(f"{site.url}/more")
    unfinished = crawl.stream(follow=True)
    next(unfinished)
    crawl.close()
    assert watcher.status().downloaders == 0

    release.set()
    crawl.stop()
    assert asyncio.run(crawl.arun()).complete
    assert (crawl.status().failed, crawl.verify().problems) == (0, [])


def test_a_stream_tells_of_a_failing_parser_however_it_ends(serve, open_crawl, caplog):
    site, seen = serve({"/*": ok()}), []
    crawl = open_crawl(parser=lambda page: 1 / 0)
    crawl.seed(site.url)
    with pytest.raises(RunFailedError, match="ZeroDivisionError"):
        seen.extend(crawl.stream(strict=True))
    assert len(seen) == 1
    crawl.seed(f"{site.url}/more")
    for _ in crawl.stream(follow=True, strict=True):
        crawl.stop()
    assert "Parsing failed on 1 of 1 page" in caplog.text


def test_a_parser_that_cannot_be_pickled_is_named(serve, open_crawl):
    lock = threading.Lock()

    def locking(page):
        with lock:
            return {}

    crawl = open_crawl(parser=locking)
    crawl.seed(serve({}).url)
    with pytest.raises(UsageError, match=r"locking cannot be sent to the worker processes: .*lock"):
        list(crawl.stream())


SCRIPT = """
import sys
from ampelopsis import Crawl, Link

def parse(page):
    yield Link("/api", method="POST", json=[1], parser="sto" + sys.intern("ck"))

def stock(page):
    yield page.json()

def cannot_be_pickled(page):
    crawl.stop()

crawl = Crawl(parser=parse, parsers=1)
crawl.seed(sys.argv[1])
pages = crawl.stream(follow=True)
print(next(pages).status, next(pages).json(), list(crawl.items("stock")))
"""


def test_a_script_names_a_function_beside_its_parser_and_exits_in_mid_stream(serve, cli):
    site = serve({"/": ok(), "/api": ok('{"left": 3}', "application/json")})
    cli.command = [sys.executable, "-c", SCRIPT]
    done = cli(site.url)
    assert (done.stdout, done.stderr) == ("200 {'left': 3} [{'left': 3}]\n", "")
