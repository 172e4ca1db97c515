"""The queue under other fetchers: one of the test's own, and Scrapy."""

import os
import random
import signal
import sys
import time
from itertools import pairwise
from urllib.request import ProxyHandler, build_opener

import pytest

from ampelopsis import Frontier
from harness import QUICK, column, finished, outcomes, until
from mockweb import links, ok, redirect, reply, robots, tree, urlset


@pytest.mark.parametrize("order", ["breadth", "depth", "novelty"])
def test_simulate_gives_the_order_of_a_real_crawl(serve, dsn, order):
    rng = random.Random(2)
    paths = ["/", *(f"/{rng.choice('abc')}/{rng.choice('xy')}/{n}" for n in range(60))]
    site = serve({path: links(*rng.sample(paths, 4), "http://elsewhere.invalid/") for path in paths})
    site.routes["/robots.txt"] = robots("User-agent: *\nDisallow: /c/y/")
    with Frontier(dsn=dsn, download_preference=order, max_depth=5, **QUICK) as frontier:
        frontier.seed(site.url)
        for request in frontier:
            with build_opener(ProxyHandler({})).open(request.url) as response:
                frontier.page_crawled(request, body=response.read(), headers=dict(response.headers))
        assert len(site.targets) > 30
        assert frontier.crawl.simulate().sequence == [site.url + target for target in site.targets]
        assert frontier.crawl.verify().problems == []


def test_links_failures_and_what_is_left_unreported(serve, dsn, watcher):
    site = serve({})
    with Frontier(dsn=dsn, max_retries=1, **QUICK) as frontier:
        frontier.seed(site.url)
        [home] = frontier.next_requests(timeout=60)
        frontier.page_crawled(home, ["/down", "/gone", "/kept"])
        for path in ("/down", "/gone", "/kept"):
            [request] = frontier.next_requests(timeout=60)
            assert (request.url, request.depth) == (site.url + path, 1)
            if path == "/down":
                frontier.request_failed(request, "timeout", retry=False)
            elif path == "/gone":
                frontier.page_crawled(request, status=404)
        assert not frontier.finished
    assert outcomes(watcher, site) == {
        "/": "fetched",
        "/down": "failed timeout",
        "/gone": "failed http_error",
        "/kept": "queued",
    }
    assert (site.targets, watcher.verify().problems) == ([], [])


def test_the_delay_counts_from_when_a_request_is_taken(serve, dsn):
    site, taken = serve({}), []
    with Frontier(dsn=dsn, delay=0.1, max_conn_per_host=4) as frontier:
        frontier.seed(f"{site.url}/{n}" for n in range(6))
        while len(taken) < 6:
            for request in frontier.next_requests(10):
                taken.append(time.monotonic())
                frontier.page_crawled(request)
            if len(taken) in (1, 3):
                time.sleep(0.4)
    gaps = sorted(later - earlier for earlier, later in pairwise(taken))
    # A busy machine may note one time late.
    assert gaps[1] > 0.05


SPIDER = """
import scrapy, sys

class Spider(scrapy.Spider):
    name = "plain"

    def __init__(self, start):
        self.start_urls = [start]

    def parse(self, response):
        yield {"url": response.url}
        yield from response.follow_all(css="a")
        if response.css("form"):
            yield scrapy.Request(response.urljoin("/login"), self.inside, "POST", body="password=sesame")

    def inside(self, response):
        yield response.follow("/private", self.private, cb_kwargs={"mark": 7})

    def private(self, response, mark):
        yield {"mark": mark}
"""


SITEMAP_SPIDER = """
import scrapy

class Spider(scrapy.spiders.SitemapSpider):
    name = "mapped"
    sitemap_rules = [("/r", "item")]

    def __init__(self, start):
        self.sitemap_urls = [start + "sitemap.xml"]
        super().__init__()

    def item(self, response):
        yield {"hops": len(response.meta["redirect_urls"])}
        for mark in "ab":
            yield response.follow("/once", self.marked, cb_kwargs={"mark": mark})
        for mark in "cd":
            yield response.follow("/twice", self.marked, cb_kwargs={"mark": mark}, dont_filter=True)
        yield response.follow("/late", self.marked, cb_kwargs={"mark": "e"}, priority=-9)
        yield response.follow("/to-late", self.marked, cb_kwargs={"mark": "lost"}, priority=9)
        yield response.follow("/to-target", self.marked, cb_kwargs={"mark": "f"}, dont_filter=True)

    def marked(self, response, mark):
        yield {"mark": mark}
"""


def start_spider(cli, site, source=SPIDER, *options):
    (cli.folder / "spider.py").write_text(source)
    settings = ["-s", "SCHEDULER=ampelopsis.contrib.scrapy.Scheduler", "-s", 'AMPELOPSIS={"max_conn_per_host": 16}']
    arguments = ["runspider", "spider.py", "-a", f"start={site.url}/", "-o", "items.jsonl", "-L", "WARNING", *settings]
    return cli.start(*arguments, *options, command=[sys.executable, "-m", "scrapy"])


def test_a_spider_that_is_killed_twice_gets_every_page(serve, cli, watcher):
    site = serve(tree(3))
    for pages in (200, 600):
        spider = start_spider(cli, site)
        until(lambda: len(site.targets) > pages)  # noqa: B023
        os.killpg(spider.pid, signal.SIGKILL)
    assert "ERROR" not in finished(start_spider(cli, site))
    assert len(set(site.targets)) == watcher.status().pages == len(watcher.simulate().sequence) == 1111
    assert len(site.targets) < 1111 + 200
    assert watcher.verify().problems == []


def test_a_spider_without_a_reactor(serve, cli, watcher):
    assert "ERROR" not in finished(start_spider(cli, serve(tree(1)), SPIDER, "-s", "TWISTED_REACTOR_ENABLED=0"))
    assert watcher.status().pages == 11


def test_a_spiders_redirects_logins_and_callbacks(serve, cli, watcher):
    routes = {
        "/": links("/old", "/flaky", "/404"),
        "/old": redirect("/form"),
        "/form": ok("<form></form><a href=/after>a</a>"),
    }
    site = serve(routes | {"/flaky": [reply("503 Busy"), links("/last")], "/404": reply("404 No"), "/*": ok()})
    # The mock reads no request body, so it must hang up after one.
    site.routes = {"/login": ok("in", "text/html", "Connection: close")} | site.routes
    assert "ERROR" not in finished(start_spider(cli, site))
    assert '{"mark": 7}' in (cli.folder / "items.jsonl").read_text()
    assert set(site.targets) == {"/", "/old", "/form", "/login", "/private", "/after", "/flaky", "/last", "/404"}
    assert column(watcher, "select url from urls where state <> 'fetched'") == [site.url + "/404"]
    assert "sesame" not in str(watcher.sql("select * from urls"))


def test_a_sitemap_spider_whose_requests_meet(serve, cli, watcher):
    site = serve(
        {"/r*": redirect("/target"), "/to-late": redirect("/late"), "/to-target": redirect("/target"), "/*": ok()}
    )
    sitemap = ok(urlset(site.url + "/r1", site.url + "/r2"), "application/xml")
    site.routes = {"/robots.txt": robots(""), "/sitemap.xml": sitemap} | site.routes
    assert "ERROR" not in finished(start_spider(cli, site, SITEMAP_SPIDER))
    items = sorted((cli.folder / "items.jsonl").read_text().splitlines())
    assert items == ['{"hops": 1}', *(f'{{"mark": "{mark}"}}' for mark in "acdef")]
    assert column(watcher, "select final_url from urls where url ~ '/r.$'") == [site.url + "/target"] * 2
