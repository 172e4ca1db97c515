"""`scrape`: one page, and nothing kept."""

import json
import os

import pytest

from ampelopsis import Crawl, ScrapeError, UsageError, scrape
from harness import QUICK
from mockweb import ok, redirect, robots

TEA = "<title>Tea</title><nav><a href=/other>Other</a></nav><main><h1>Tea</h1><p>Boil the <b>water</b>.</main>"


@pytest.fixture
def on_the_shared_server(make_database, monkeypatch):
    """Gives each scrape an empty database. A server of its own takes seconds, and the command's test has that."""
    monkeypatch.setattr(Crawl, "temporary", lambda config: Crawl(config.overruled("test", dsn=make_database())))


def test_the_command_prints_one_page_and_keeps_nothing(serve, embedded_cli):
    site = serve({"/old": redirect("/tea"), "/tea": ok(TEA)})
    embedded_cli.ini("[root]\nmax_depth = 5\n[extract:heading]\ntext = h1\n")
    assert embedded_cli("scrape", site.url + "/old").stdout == "# Tea\n\nBoil the **water**.\n"
    page = json.loads(embedded_cli("scrape", "--format", "json", site.url + "/tea").stdout)
    assert (page["title"], page["items"]) == ("Tea", {"heading": [{"text": "Tea"}]})
    assert [link["url"] for link in page["links"]] == [site.url + "/other"]
    assert site.targets == ["/old", "/tea", "/tea"]
    assert os.listdir() == ["ampelopsis.ini"]


def test_it_follows_to_another_site_without_the_login(serve, on_the_shared_server):
    other = serve({"/": ok('<meta http-equiv=refresh content="0; url=/tea">'), "/tea": ok(TEA)})
    site = serve({"/": redirect(other.url)})
    page = scrape(site.url, basic_auth="me:secret", allow_private=True, **QUICK)
    assert (page.url, page.title) == (other.url + "/tea", "Tea")
    assert site.log[-1].header("authorization")
    assert not any(request.header("authorization") for request in other.log)


def test_a_page_that_cannot_be_had_says_why(serve, on_the_shared_server):
    site = serve({"/robots.txt": robots("User-agent: *\nDisallow: /private")})
    with pytest.raises(ScrapeError, match="robots") as refused:
        scrape(site.url + "/private", **QUICK)
    with pytest.raises(ScrapeError, match="404") as missing:
        scrape(site.url + "/missing", **QUICK)
    assert (refused.value.reason, missing.value.reason, missing.value.status) == ("robots", "http_error", 404)
    assert site.targets == ["/missing"]
    with pytest.raises(UsageError, match="Write a URL as"):
        scrape("two words")
