"""Dictionaries, compact, and the benchmark."""

import os
import random
import signal
import subprocess
import sys

import pytest
import zstandard

from harness import ROOT, column, program, until
from mockweb import links, ok

PAGES = 400


def body(number):
    """A template that only a dictionary can shrink, around a few words of its own."""
    own = " ".join(random.Random(number).choices(["vine", "leaf", "root", "berry", "tendril"], k=300))
    return f"<title>{number}</title><style>{random.Random(0).randbytes(6000).hex()}</style><p>{own}".encode()


@pytest.fixture
def templated(serve, crawled):
    site = serve(
        {
            "/": links(*range(PAGES)),
            "/robots.txt": ok(""),
            "/sitemap.xml": ok(""),
            "/*": lambda r: ok(body(int(r.target[1:]))),
        }
    )
    return site, crawled(site.url)


def assert_whole(site, crawl):
    assert {page.url: page.body for page in crawl.pages() if page.title} == {
        f"{site.url}/{n}": body(n) for n in range(PAGES)
    }
    assert crawl.verify().problems == []
    stored = (
        "select (select sum(length(frame)) from amp_body) + (select coalesce(sum(length(data)), 0) from amp_dictionary)"
    )
    assert column(crawl, stored) == [crawl.status().stored_bytes]


def test_a_host_earns_a_dictionary_and_frames_stay_standard(templated):
    site, crawl = templated
    assert_whole(site, crawl)
    rows = crawl.sql("select frame, d.id, d.data, size from amp_body b join amp_dictionary d on d.id = b.dictionary_id")
    assert len(rows) > PAGES / 2
    for row in rows:
        assert zstandard.get_frame_parameters(row["frame"]).dict_id == row["id"]
        assert len(row["frame"]) < 1500
        plain = zstandard.ZstdDecompressor(zstandard.ZstdCompressionDict(row["data"])).decompress(row["frame"])
        assert len(plain) == row["size"]


def test_compact_shrinks_and_drops_what_nothing_names(templated):
    site, crawl = templated
    crawl.sql("select amp_store_bodies(array[(sha256('x'), 1, null, 'x')::amp_new_body])")
    done = crawl.compact()
    assert (done.recompressed, done.dropped) == (PAGES + 1, 1)
    assert done.bytes_after < done.bytes_before * 0.7
    assert_whole(site, crawl)
    assert crawl.compact().recompressed == 0


def test_compact_is_safe_to_kill(templated, cli):
    site, crawl = templated
    with crawl.connect().connection.transaction():
        # The second batch waits for this row.
        crawl.sql("select from amp_body where hash = sha256(%s) for update", [body(PAGES - 1)])
        process = cli.start("compact")
        until(lambda: column(crawl, "select count(*) from amp_body where compact")[0])
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert_whole(site, crawl)
    cli("compact")
    assert column(crawl, "select bool_and(compact) from amp_body") == [True]
    assert_whole(site, crawl)


def test_the_benchmark_runs():
    program("nginx"), program("wget2")
    command = [sys.executable, "-m", "benchmarks", "1k", "--peers", "wget2"]
    printed = subprocess.check_output(command, cwd=ROOT / "tests", text=True)
    assert (printed.count("1,111"), printed.count("× as fast")) == (2, 1)
