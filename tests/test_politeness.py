"""Delays, connection limits and back-off, as the server sees them."""

import sys

import pytest

from harness import ROOT, column, finished, outcomes, until
from mockweb import links, ok, reply, robots, slowly, tree


def numbered(count):
    return links(*(f"/p{n}" for n in range(count)))


def test_scripts_started_in_any_order_share_a_crawl_and_keep_the_delay(serve, cli):
    sites = [serve({"/": numbered(30), "/p*": ok()}) for _ in range(9)]
    cli.settings["delay"] = 0.1

    def script(name, *arguments):
        return cli.start(*arguments, command=[sys.executable, ROOT / f"python/{name}.py"])

    workers = [script(name) for name in ("parse", "download", "download", "parse", "download")]
    until(lambda: all("Waiting" in worker.log.read_text() for worker in workers))
    finished(script("seed", *(site.url for site in sites)))
    for worker in workers:
        assert "complete, with 279 pages" in finished(worker)
    assert all(len(site.log) == len(set(site.targets)) + 2 == 33 for site in sites)
    gaps = [gap for site in sites for gap in site.gaps()]
    assert sum(gap >= 0.09 for gap in gaps) >= 0.99 * len(gaps)


def test_connection_limits_hold_across_workers(serve, cli):
    site = serve({"/": numbered(40), "/p*": slowly(0.05, ok())})
    cli("seed", "--set", "max_conn_per_host=3", site.url)
    for worker in [cli.start(stage) for stage in ("download", "download", "parse")]:
        finished(worker)
    assert site.most_at_once == 3
    assert len({request.connection for request in site.log}) <= 6  # Connections are kept alive.


def test_more_hosts_than_a_downloader_leases(serve, crawled):
    sites = [serve(tree(1)) for _ in range(25)]
    assert crawled(*(site.url for site in sites), max_num_conn=1).status().pages == 275


def test_a_new_downloader_gets_its_share_and_the_cookies(serve, cli, watcher):
    routes = {"/": ok("".join(f"<a href=/p{n}>" for n in range(500)), "text/html", "Set-Cookie: id=7"), "/p*": ok()}
    sites = [serve(routes) for _ in range(4)]
    cli.settings["delay"] = 0.05
    cli.start("crawl", *(site.url for site in sites))
    until(lambda: all(len(site.targets) > 2 for site in sites))
    cli.start("download")
    shares = "select count(*) from amp_host where worker_id is not null group by worker_id"
    until(lambda: column(watcher, shares) == [2, 2])
    marks = [len(site.log) for site in sites]
    until(lambda: all(len(site.log) > mark + 3 for site, mark in zip(sites, marks, strict=True)))
    assert {request.header("cookie") for site in sites for request in site.log[2:]} == {"id=7"}


@pytest.mark.parametrize("answer", [["429 Slow"], ["403 Not now"], ["429 Slow", "cf-mitigated: challenge"]])
def test_retry_after_holds_the_whole_host(serve, crawled, answer):
    site = serve({"/": numbered(3), "/p0": [reply(*answer, "Retry-After: 1"), ok()], "/p*": ok()})
    crawled(site.url, max_conn_per_host=1)
    assert site.targets[1] == "/p0"
    assert site.gaps()[3] >= 1  # After robots.txt, the seed and the guess at a sitemap.


def test_work_that_is_far_off_ends_the_run(serve, cli):
    site = serve({"/": reply("503 Busy", "Retry-After: 3600")})
    assert "not due until" in cli("crawl", site.url).stdout
    assert (cli.status()["complete"], site.targets) == (False, ["/"])


def test_crawl_delay_shows_in_hosts(serve, crawled):
    site = serve({"/robots.txt": robots("User-agent: *\nCrawl-delay: 0.3"), "/": ok()})
    assert column(crawled(site.url), "select delay from hosts") == [0.3]
    assert site.gaps()[0] >= 0.27


def test_a_failing_host_is_given_up_while_the_others_go_on(serve, cli, watcher):
    sick, well = serve({"/": numbered(300), "/p*": reply("503 Busy")}), serve(tree(2))
    cli.settings["give_up_after"] = 10
    assert "given up" in cli("crawl", sick.url, well.url).stderr
    assert len(sick.targets) < 60
    assert column(watcher, "select count(*) from urls where reason = 'http_error'") == [300]
    assert len(well.targets) == 111
    sick.routes["/p*"] = ok()
    assert "300 URLs" in cli("retry", "--host", sick.host).stdout
    cli("crawl", "--strict")
    assert set(outcomes(watcher, sick).values()) == {"fetched"}


def test_a_run_of_broken_pages_is_not_a_broken_host(serve, crawled):
    site = serve({"/": links(*(f"/p{n}" for n in range(60)), "/last"), "/p*": reply("500 Oops"), "/last": ok()})
    assert outcomes(crawled(site.url, max_retries=0), site)["/last"] == "fetched"
