"""Hosts that hang, share an address or have huge robots.txt files, among healthy ones."""

import threading
from pathlib import Path

import pytest

from harness import column, finished, until
from mockweb import Site, links, ok, reply, robots, tree


def busiest_second(times):
    return max(sum(start <= each < start + 1 for each in times) for start in times)


@pytest.fixture
def hanging(serve):
    """Starts sites that accept a request and answer only when the test is over."""
    over = threading.Event()
    yield lambda number: [serve({"/*": lambda _: over.wait() and ok()}) for _ in range(number)]
    over.set()


def test_hosts_that_never_answer_leave_room_for_the_others(serve, hanging, cli, watcher):
    silent, healthy = hanging(120), [serve({"/": ok()}) for _ in range(20)]
    cli.settings["timeout"] = 600
    cli("seed", *(site.url for site in silent))
    cli.start("crawl", "--follow")
    until(lambda: all(site.log for site in silent))
    cli("seed", *(site.url for site in healthy))
    until(lambda: watcher.status().pages == 20)


def test_a_connection_limit_that_is_set_is_strict_and_keeps_room(serve, hanging, cli, watcher):
    site, silent = serve(tree(3)), hanging(12)
    cli.settings |= {"timeout": 600, "max_num_conn": 8, "delay": 0.003}
    cli.start("crawl", site.url)
    until(lambda: len(site.log) > 20)
    cli("seed", *(each.url for each in silent))
    until(lambda: watcher.status().pages == 1111)
    assert sum(bool(each.log) for each in silent) <= 6


@pytest.mark.parametrize("downloaders", [1, 3])
def test_names_on_one_address_share_its_rate(serve, cli, watcher, downloaders):
    site = serve({"/": links("/a"), "/a": ok()}, "127.0.0.1")
    seeds = [f"http://n{n}.farm.localhost:{site.port}/" for n in range(40)]
    cli.settings |= {"delay": 0.1, "address_rate": 40}
    workers = [cli.start(stage) for stage in ["parse", *["download"] * downloaders]]
    until(lambda: watcher.status().downloaders == downloaders)
    watcher.seed(seeds)
    assert "address_rate = 40" in until(lambda: next(filter(None, (watcher.why(url).held_back for url in seeds)), None))
    for worker in workers:
        finished(worker)
    assert watcher.status().pages == 80
    assert 20 < busiest_second([request.time for request in site.log]) <= 44
    assert column(watcher, "select count(*) from amp_address_share") == [0]


def test_an_address_allows_what_one_hosts_delay_does(serve, crawled):
    site = serve(tree(2))
    crawled(site.url, delay=0.01, address_rate=2)
    assert busiest_second([request.time for request in site.log]) > 10


def test_hosts_with_huge_robots_files_take_turns(serve, crawled):
    filler = "".join(f"# {n:98}\n" for n in range(4900))
    sites = [
        serve(
            {"/robots.txt": robots(f"{filler}# {n}\nUser-agent: *\nDisallow: /b"), "/": links("/a", "/b"), "/a": ok()}
        )
        for n in range(75)
    ]
    assert crawled(*(site.url for site in sites), delay=0.2).status().pages == 150
    assert all(site.targets == ["/", "/a"] for site in sites)


def test_pages_flow_before_every_bare_name_has_been_tried(serve, crawled):
    sites = [serve({"/": ok()}) for _ in range(40)]
    assert crawled(*(site.host for site in sites), max_num_conn=1, delay=0.02).status().pages == 40
    first_page = min(request.time for site in sites for request in site.log if request.target == "/")
    assert sum(site.log[0].time > first_page for site in sites) >= 30


def test_a_recrawl_reaches_what_failed_with_no_request(serve, crawled):
    site = serve({"/robots.txt": [reply("500 Broken"), robots("")], "/": ok()})
    crawl = crawled(site.url, max_retries=0)
    assert column(crawl, "select reason || attempts from urls") == ["robots_unavailable0"]
    assert crawl.recrawl().pages == 1


def test_repeated_messages_are_counted(cli):
    closed = [Site({}, f"127.0.19.{n}") for n in range(1, 31)]
    for site in closed:
        site.close()
    said = cli("crawl", *(site.url for site in closed), status=1).stderr
    assert said.count("Trying again") == 6 and "85 more messages like this one" in said


def test_a_recrawl_at_the_page_limit_adds_no_page(serve, crawled):
    site = serve(tree(3))
    crawl = crawled(site.url, page_limit=30)
    stored = column(crawl, "select url from pages order by 1")
    crawl.seed(f"{site.url}/new/{n}" for n in range(4000))
    site.log.clear()
    status = crawl.recrawl()
    assert (status.pages, status.queued) == (30, 0)
    assert sorted(site.url + target for target in site.targets) == stored
    assert crawl.verify().problems == []


POLICY = """import os
def policy(candidate, state):
    return os._exit(3) if "{}" in candidate.url else True"""


def test_a_policy_that_dies_on_one_url_costs_that_url(serve, cli, watcher):
    site = serve({"/": links("/a", "/fatal", "/b"), "/*": ok()})
    Path("mine.py").write_text(POLICY.format("fatal"))
    cli("crawl", "--set", "url_policy=mine.py:policy", site.url)
    assert column(watcher, "select url from urls where reason = 'crashed'") == [site.url + "/fatal"]
    assert watcher.status().pages == 3


def test_a_policy_that_always_dies_stops_the_crawl(cli):
    Path("mine.py").write_text(POLICY.format("/"))
    said = cli("crawl", "--set", "url_policy=mine.py:policy", *(f"http://a.invalid/{n}" for n in range(50)), status=1)
    assert "20 download workers in a row died" in said.stderr and "url_policy" in said.stderr
