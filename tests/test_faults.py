"""Workers that die, freeze and race, and pages that are out to get them."""

import os
import pkgutil
import signal
import sys
import threading
import zlib
from importlib import import_module

import psycopg
import pytest

import chaos
from ampelopsis import db
from ampelopsis.config.settings import Settings
from ampelopsis.db.frontier import Registration
from ampelopsis.db.records.fetching import FetchBatch, FetchResult, Holdings, HostReport, Want
from ampelopsis.db.records.offers import Offer
from ampelopsis.db.records.parsing import Parse, ParseBatch
from ampelopsis.errors import DatabaseLostError
from benchmarks.measure import LAUNCHER
from harness import children, column, finished, outcomes, until
from mockweb import Stream, links, ok, raw, tree


def test_seeded_faults(tmp_path):
    tally = chaos.run(tmp_path, depth=4, faults=6, seed=1)
    assert tally.pages == tally.stored == 11_111
    assert tally.most_repeats <= 500


def test_a_frozen_downloader_that_wakes_late_changes_nothing(serve, cli, watcher):
    release = threading.Event()
    site = serve(
        {"/": [lambda _: release.wait() and ok("<title>stale</title><a href=/stale>"), ok("<title>fresh</title>")]}
    )
    cli.settings["lease_seconds"] = 1
    cli("seed", site.url)
    frozen = cli.start("download")
    until(lambda: site.targets)
    os.killpg(frozen.pid, signal.SIGSTOP)
    release.set()
    cli("crawl")
    os.killpg(frozen.pid, signal.SIGCONT)
    finished(frozen)
    assert watcher.sql("select title, attempts from urls left join pages using (url)") == [
        {"title": "fresh", "attempts": 1}
    ]


def test_workers_stop_when_their_supervisor_is_killed(serve, cli, watcher):
    crawl = cli.start("crawl", "--follow", serve(tree(1)).url)
    until(lambda: watcher.status().pages == 11 and children(crawl.pid))
    crawl.kill()
    until(lambda: column(watcher, "select count(*) from amp_worker") == [0])


def test_the_crawl_completes_without_notifications(serve, open_crawl, crawled):
    open_crawl().sql("create or replace function amp_notify_stage(stage text) returns void language sql as ''")
    assert crawled(serve(tree(2)).url).status().pages == 111


# The command, with a fault put into one function for the URLs that end in a given way.
SABOTAGED = """
import os, signal, time
from ampelopsis.cli import main
from ampelopsis.policy import outcomes
from ampelopsis import readers

def sabotage(url, faults):
    faults.get(url.rpartition("/")[2], lambda: None)()

def read(media_type, url, *rest, read=readers.read):
    sabotage(url, {"raise": lambda: 1 / 0, "sleep": lambda: time.sleep(999), "die": lambda: os.kill(os.getpid(), 11)})
    return read(media_type, url, *rest)

def judge(settings, claim, response, judge=outcomes.judge):
    sabotage(claim.url, {"poison": lambda: os._exit(9)})
    return judge(settings, claim, response)

readers.read, outcomes.judge = read, judge
main()
"""


def test_one_bad_page_costs_its_batch_nothing(serve, cli, watcher):
    good = [f"/{n}" for n in range(30)]
    site = serve({"/": links(*good[:15], "/raise", "/sleep", "/die", "/poison", *good[15:]), "/*": ok()})
    finished(cli.start("-c", SABOTAGED, "crawl", "--set", "parse_timeout=0.3", site.url, command=[sys.executable]))
    flawed = {"/raise": "fetched parse_error", "/sleep": "fetched parse_error"}
    crashed = {"/die": "failed crashed", "/poison": "failed crashed"}
    assert outcomes(watcher, site) == dict.fromkeys(["/", *good], "fetched") | flawed | crashed
    assert "ZeroDivisionError" in watcher.why(site.url + "/raise").detail
    assert watcher.verify().problems == []


def test_bombs_end_as_reasons_in_little_memory(serve, cli, watcher):
    packer = zlib.compressobj(1, wbits=31)
    block = packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)
    bomb = block + (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)) * 1023
    routes = {
        "/bomb": ok(bomb, "text/html", "Content-Encoding: gzip"),
        "/endless": Stream(raw("200 OK", "Content-Type: text/html"), bytes(2**20), pause=0),
        "/million": ok("".join(f"<a href=/x{n}>" for n in range(1_000_000))),
        "/base": ok(f"<base href=/x{'x' * 500_000}/>" + "".join(f"<a href={n}>" for n in range(40_000))),
        "/sitemap.xml.gz": ok(zlib.compress(b"<urlset>" + bytes(60 * 2**20), 1, 31), "application/gzip"),
    }
    site = serve(routes)
    launcher = [sys.executable, "-c", LAUNCHER, "usage.txt", *cli.command]
    crawl = cli.start("crawl", "--set", "url_blacklist_rx=/x", *(site.url + path for path in routes), command=launcher)
    crawl.wait()
    _, _, peak, status = map(float, (cli.folder / "usage.txt").read_text().split())
    assert status == 0, crawl.log.read_text()
    found = outcomes(watcher, site)
    assert [found[path] for path in routes] == [
        *["failed too_large"] * 2,
        *["fetched too_many_links"] * 2,
        "fetched parse_error",
    ]
    assert peak / (1024 if sys.platform == "darwin" else 1) < 500_000


@pytest.fixture
def join(open_crawl):
    """Registers a worker that the test drives by hand."""

    def join(stage):
        session = open_crawl().connect()
        worker = Registration(session, stage, Settings(), follow=False)
        worker.session = session
        return worker

    return join


def exchange(worker, results=(), reports=(), wants=()):
    replies, holds = [], Holdings(0, 10, reports=list(reports), wants=list(wants))
    worker.send_exchange(
        worker.session.value("rules"), FetchBatch(results=list(results)), ParseBatch(), holds, replies.append
    )
    worker.wait()
    return replies[0]


def claim(worker, want):
    [claimed] = exchange(worker, wants=[want]).claims[want.host_id].urls
    return claimed


def offering(urls):
    found = ParseBatch()
    for url in urls:
        found.offers.add(Offer(url, found.offers.site(url.split("/")[2]), 1))
    return found


def test_a_worker_that_was_buried_cannot_write(open_crawl, join):
    crawl = open_crawl()
    crawl.seed("http://a.invalid/")
    stale = join("download")
    [host] = exchange(stale).hosts
    url_id = claim(stale, Want(host.id, 5, None))["id"]
    crawl.sql("select amp_remove_worker(%s, 1)", [stale.id])
    with pytest.raises(DatabaseLostError):
        exchange(stale, results=[FetchResult(host.id, url_id, "failed", "dns")])
    assert column(crawl, "select state from urls") == ["queued"]
    assert crawl.verify().problems == []


@pytest.mark.parametrize("parser_first", [True, False])
def test_a_parser_enqueues_while_a_downloader_parks_the_host(open_crawl, join, parser_first):
    crawl = open_crawl()
    crawl.seed("http://a.invalid/")
    downloader, parser = join("download"), join("parse")
    [host] = exchange(downloader).hosts
    want, epoch = Want(host.id, 1, None), crawl.connect().value("rules")
    url_id = claim(downloader, want)["id"]

    def park():
        report = HostReport(host.id, epoch)
        exchange(
            downloader,
            results=[FetchResult(host.id, url_id, "failed", "dns")],
            reports=[report],
            wants=[want._replace(urls=0)],
        )

    def enqueue():
        parser.finish_jobs(epoch, offering(["http://a.invalid/new"]))

    first, holder, second = (enqueue, parser, park) if parser_first else (park, downloader, enqueue)
    with holder.session.connection.transaction():
        first()
        (racer := threading.Thread(target=second)).start()
        until(lambda: column(crawl, "select count(*) from pg_locks where not granted")[0])
    racer.join()
    assert crawl.verify().problems == []
    assert claim(downloader, want)["url"] == "http://a.invalid/new"


def test_overlapping_link_batches_do_not_deadlock(open_crawl, join, dsn):
    crawl = open_crawl()
    crawl.seed(f"http://{n}.invalid/" for n in range(5))
    epoch = crawl.connect().value("rules")

    def offer(parser, step):
        for batch in range(30):
            urls = [f"http://{n % 10 + batch}.invalid/{batch}/{n}" for n in range(100)][::step]
            found = offering(urls)
            found.parses.append(Parse(batch % 5 + 1, 0, 1, 0))
            parser.finish_jobs(epoch, found)
        parser.session.connection.execute("select pg_stat_force_next_flush()")

    threads = [threading.Thread(target=offer, args=(join("parse"), step)) for step in (1, -1, 1, -1)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert column(crawl, "select count(*) from urls") == [3005]
    with psycopg.connect(dsn) as connection:
        assert connection.execute(
            "select deadlocks from pg_stat_database where datname = current_database()"
        ).fetchone() == (0,)
    assert crawl.verify().problems == []


def test_each_record_has_the_fields_of_its_sql_type(watcher):
    types = {
        each.__doc__.partition(":")[0]: each
        for module in pkgutil.walk_packages(db.__path__, "ampelopsis.db.")
        for each in vars(import_module(module.name)).values()
        if isinstance(each, type) and (each.__doc__ or "").startswith("amp_")
    }
    query = "select attname::text from pg_attribute where attrelid = %s::regclass and attnum > 0"
    assert len(types) > 10
    assert {name: set(column(watcher, query, name)) for name in types} == {
        name: set(each._fields) for name, each in types.items()
    }
