"""Every site in webcases/ is crawled in one run, and then judged by itself."""

import inspect

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from ampelopsis import Crawl
from mockweb import Site, matches
from webcases import exclusion, markup, responses, traps

CASES = {
    name: make
    for module in (markup, responses, exclusion, traps)
    for name, make in inspect.getmembers(module, inspect.isfunction)
    if make.__module__ == module.__name__
}


@pytest.fixture(scope="module")
def run(server):
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute("create database webcases template template")
    sites = {}
    for n, (name, make) in enumerate(CASES.items(), 1):
        site, neighbour = Site({}, f"127.0.10.{n}"), Site({}, f"127.0.11.{n}")
        case = make(site.url, neighbour.url)
        site.routes = case.routes
        sites[name] = case, site, neighbour
    dsn = make_conninfo(server, dbname="webcases")
    with Crawl(dsn=dsn, delay=0, timeout=3, max_retries=2, retry_delay=0.2) as crawl:
        crawl.seed(site.url + seed for case, site, _ in sites.values() for seed in case.seeds)
        assert crawl.run().complete
        assert crawl.verify().problems == []
        rows = crawl.sql(
            "select url, concat_ws(' ', state, reason) as outcome, title from urls left join pages using (url)"
        )
    yield sites, {row["url"]: row for row in rows}
    for _, site, neighbour in sites.values():
        site.close()
        neighbour.close()


@pytest.mark.parametrize("name", CASES)
def test_case(run, name):
    sites, rows = run
    case, site, neighbour = sites[name]
    seen = set(site.targets)
    allowed = (*case.seeds, *case.fetched, *case.optional)
    assert site.log
    assert set(case.fetched) - seen == set()
    assert {target for target in seen if not any(matches(target, pattern) for pattern in allowed)} == set()
    assert neighbour.log == []
    assert sum(request.target != "/sitemap.xml" for request in site.log) <= case.max_requests
    assert not (case.check and case.check(site.log))
    assert {path: rows[site.url + path]["title"] for path in case.titles} == case.titles
    assert {path: rows[site.url + path]["outcome"] for path in case.outcomes} == case.outcomes
