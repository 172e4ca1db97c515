"""The rows that hot queries read do not grow with the backlog. No test here holds a stopwatch."""

import psycopg
import pytest

from ampelopsis import Crawl
from ampelopsis.config.settings import Settings
from ampelopsis.db.frontier import Registration
from ampelopsis.db.status import reason_counts
from harness import column, until
from mockweb import tree

BACKLOG = 60_000
# Rows of tables scanned, and entries of indexes, dead ones too.
READ = """select coalesce(sum(pg_stat_get_{}tuples_returned(oid)), 0)::bigint from pg_class
          where relnamespace = 'public'::regnamespace and relkind in ('r', 'i')"""


@pytest.fixture
def backlog(dsn):
    """Many URLs, queued on paused hosts."""
    with Crawl(dsn=dsn) as crawl:
        hosts = [f"paused-{n}.invalid" for n in range(BACKLOG // 200)]
        crawl.seed(f"http://{host}/{n}" for host in hosts for n in range(200))
        crawl.pause(*hosts)


def read_by(dsn, work):
    """A backend reports what it read as it exits."""

    def total():
        others = "select count(*) from pg_stat_activity where datname = current_database() and application_name = 'ampelopsis'"
        with psycopg.connect(dsn, autocommit=True) as connection:
            until(lambda: connection.execute(others).fetchone() == (0,))
            return connection.execute(READ.format("")).fetchone()[0]

    before = total()
    work()
    return total() - before


@pytest.mark.parametrize("snapshot", [False, True])
def test_a_crawl_reads_nothing_of_the_backlog(backlog, dsn, serve, cli, snapshot):
    site = serve(tree(3))
    with psycopg.connect(dsn) as other:
        if snapshot:
            other.execute("set transaction isolation level repeatable read")
            other.execute("select count(*) from hosts")
        read = read_by(dsn, lambda: cli("crawl", "--set", "max_conn_per_host=8", site.url))
    assert len(site.targets) == 1111
    assert read < (100 if snapshot else 40) * 1111


def test_a_claim_reads_only_the_head_of_a_long_queue(dsn, serve, cli):
    site = serve(tree(0))
    cli("seed", input="".join(f"{site.url}/{n}\n" for n in range(BACKLOG)))
    crawl = cli.start("download")
    until(lambda: len(site.targets) > 200)
    crawl.terminate()
    crawl.wait()
    with psycopg.connect(dsn, autocommit=True) as connection:
        until(lambda: cli.status()["downloaders"] == 0)
        queue = "select pg_stat_get_tuples_returned('amp_queue'::regclass) + pg_stat_get_tuples_returned('amp_queue_pkey'::regclass)"
        assert 200 < until(lambda: connection.execute(queue).fetchone()[0]) < len(site.targets) + 2000


def test_look_ups_read_a_few_rows(backlog, serve, crawled):
    site = serve(tree(3))
    crawl = crawled(site.url)
    url = site.url + "/471"
    crawl.sql("analyze")
    look_ups = {
        "status": crawl.status,
        "why": lambda: crawl.why(url),
        "dump": lambda: crawl.dump(url),
        **{
            f"{view} {name}": lambda view=view, name=name: crawl.sql(f"select * from {view} where {name} = %s", [url])
            for view, name in map(
                str.split, ("urls url", "pages url", "fetches url", "links source_url", "links target_url")
            )
        },
    }
    with crawl.connect().connection.transaction():
        for name, look_up in look_ups.items():
            [before] = column(crawl, READ.format("xact_"))
            assert look_up()
            assert column(crawl, READ.format("xact_"))[0] - before < 400, name


def test_a_downloader_waits_for_parsers_that_fall_behind(serve, cli, watcher):
    site = serve(tree(0))
    cli("seed", input="".join(f"{site.url}/{n}\n" for n in range(4000)))
    stalled = Registration(watcher.connect(), "parse", Settings(lease_seconds=600), follow=False)
    downloader = cli.start("download", "--set", "max_conn_per_host=8")
    until(lambda: watcher.status().unparsed > 2000)
    until(lambda: column(watcher, "select sum(cardinality(claimed_urls)) from amp_worker") == [0])
    assert watcher.status().queued > 1000
    stalled.leave()
    until(lambda: watcher.status().queued == 0)
    downloader.terminate()


def test_counting_reasons_reads_each_url_once_when_one_reason_is_the_rule(backlog, dsn):
    with psycopg.connect(dsn, autocommit=True) as connection:
        connection.execute("update amp_url set state = 'skipped', reason = 'page_limit'")
        connection.execute("vacuum analyze amp_url")

    def count():
        with Crawl(dsn=dsn) as crawl:
            assert reason_counts(crawl.connect()) == [("skipped", "page_limit", BACKLOG)]

    assert read_by(dsn, count) < 4 * BACKLOG
