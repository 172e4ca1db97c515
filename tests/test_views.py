"""What a crawl stores, as SQL and the library show it."""

import hashlib

import pytest

from ampelopsis import AmpelopsisError, UsageError
from ampelopsis.db.schema import VIEWS
from harness import column, outcomes
from mockweb import links, ok, redirect, reply, robots, urlset

HOME = b"""<html lang="cs"><title> Vine\n shop </title><meta name=Description content=" All  vines ">
<link rel=canonical href="/home"><style>p {}</style><h1>Vi<b>nes</b></h1><p>One   two<script>x()</script><p>three<br>four
<a href="/a#1"><img src=x alt="Photo"></a><a href="/a#2">again</a> <a href="#top">top</a>
<a href="/moved" rel="nofollow">old</a> <a href="http://elsewhere.invalid/">away</a><iframe src="/a">no frames</iframe>"""


@pytest.fixture
def shop(serve, crawled):
    site = serve({"/": ok(HOME, "Text/HTML", "X-Tag: 1", "X-Tag: 2"), "/a": ok(), "/home": ok()})
    site.routes |= {"/moved": redirect("/moved2", "301 Moved"), "/moved2": redirect("/gone")}
    return site, crawled(site.url)


def test_pages(shop):
    site, crawl = shop
    [page] = crawl.sql("select * from pages where url = %s", [site.url + "/"])
    del page["fetched_at"]
    assert page == {
        "url": site.url + "/",
        "host": site.host,
        "status": 200,
        "content_type": "text/html",
        "size": len(HOME),
        "content_hash": hashlib.sha256(HOME).hexdigest(),
        "headers": {"content-length": str(len(HOME)), "content-type": "Text/HTML", "x-tag": "1, 2"},
        "depth": 0,
        "title": "Vine shop",
        "description": "All vines",
        "lang": "cs",
        "text": "Vines\nOne two\nthree\nfour again top old away",
        "noindex": False,
        "declared_canonical": site.url + "/home",
        "canonical_url": site.url + "/home",
        "rank": None,
        "click_depth": None,
        "paydirt_distance": None,
        "is_asset": False,
        "rendered": False,
    }


def test_links(shop):
    site, crawl = shop
    rows = crawl.sql("select target_url, anchor, kind, nofollow from links where source_url = %s", [site.url + "/"])
    assert sorted(tuple(row.values()) for row in rows) == [
        (site.url + "/a", "", "frame", False),
        (site.url + "/a", "Photo", "link", False),
        (site.url + "/home", "", "canonical", False),
        (site.url + "/moved", "old", "link", True),
        ("http://elsewhere.invalid/", "away", "link", False),
    ]


def test_redirects_and_broken_links(shop):
    site, crawl = shop
    query = "select state, status, depth, found_on, redirect_to, final_url, final_status from urls where url = %s"
    [row] = crawl.sql(query, [site.url + "/moved"])
    assert list(row.values()) == ["fetched", 301, 1, site.url + "/", site.url + "/moved2", site.url + "/gone", 404]
    [broken] = crawl.sql("select * from broken_links")
    assert list(broken.values()) == [site.url + "/", site.url + "/moved", "old", 404, "http_error"]


def test_hosts_fetches_and_status(shop):
    site, crawl = shop
    [host] = crawl.sql("select host, paused, queued, fetched, failed, delay from hosts")
    assert list(host.values()) == [site.host, False, 0, 5, 1, 0]
    assert sorted(column(crawl, "select status from fetches")) == [200, 200, 200, 301, 302, 404]
    status = crawl.status()
    assert (status.queued, status.fetched, status.failed, status.skipped, status.pages) == (0, 5, 1, 1, 3)
    assert status.body_bytes == len(HOME) + len("<p>ok")  # Two pages share the second body.


def test_pages_stream_with_their_bodies(shop):
    site, crawl = shop
    assert {page.url: (page.title, page.body) for page in crawl.pages()}[site.url + "/"] == ("Vine shop", HOME)
    assert crawl.dump(site.host)[1] == HOME
    with pytest.raises(AmpelopsisError, match=r"failed \(http_error\)"):
        crawl.dump(site.url + "/gone")


def test_a_page_of_many_links_keeps_them_all(serve, crawled):
    site = serve({"/": ok("".join(f'<a href="http://far.invalid/{n}">{n}</a>' for n in range(1000)))})
    rows = crawled(site.url).sql("select target_url, anchor from links")
    assert {(row["target_url"], row["anchor"]) for row in rows} == {
        (f"http://far.invalid/{n}", str(n)) for n in range(1000)
    }


def test_sitemaps_are_urls_but_not_pages(serve, crawled):
    site = serve({"/robots.txt": robots("Sitemap: /s.xml"), "/": links("/both"), "/both": ok(), "/only": ok()})
    site.routes["/s.xml"] = ok(urlset(site.url + "/both", site.url + "/only"), "text/xml")
    crawl = crawled(site.url)
    assert column(crawl, "select url from urls where in_sitemap and depth = 1 order by 1") == [
        site.url + "/both",
        site.url + "/only",
    ]
    assert outcomes(crawl, site)["/s.xml"] == "fetched"
    assert crawl.status().pages == 3


@pytest.mark.parametrize("obey", [False, True])
def test_nofollow_and_noindex(serve, crawled, obey):
    site = serve(
        {
            "/": ok(
                '<a href=/rel rel="ugc NoFollow">.</a><a href=/both rel=nofollow>.</a><a href=/meta>.</a><a href=/header>.</a><a href=/other>.</a>'
            ),
            "/meta": ok('<meta name=ROBOTS content="noindex,nofollow"><a href=/m>text</a>'),
            "/header": ok("<a href=/h>text</a>", "text/html", "X-Robots-Tag: ampelopsis: none"),
            "/other": ok("<a href=/both>text</a>", "text/html", "X-Robots-Tag: otherbot: noindex, nofollow"),
        }
    )
    crawl = crawled(site.url, obey_nofollow=obey)
    marked = column(crawl, "select target_url from links where nofollow order by 1")
    assert marked == [site.url + path for path in ("/both", "/h", "/m", "/rel")]
    assert column(crawl, "select text from pages where noindex") == [None if obey else "text"] * 2
    skipped = {path for path, outcome in outcomes(crawl, site).items() if outcome == "skipped nofollow"}
    assert skipped == ({"/rel", "/m", "/h"} if obey else set())


def test_a_failure_keeps_the_page_and_a_404_ends_it(serve, crawled):
    site = serve({"/": [links("/1", "/2"), reply("500 Oops"), reply("404 Not Found")]})
    crawl = crawled(site.url, max_links=1, max_retries=0)
    assert crawl.retry(reasons=["too_many_links"]) == 1
    crawl.run()
    assert (outcomes(crawl, site)["/"], crawl.status().pages) == ("failed http_error", 1)
    crawl.retry(statuses=[500])
    crawl.run()
    assert crawl.sql("select from pages union all select from links") == []
    assert crawl.verify().problems == []


def test_every_view_and_column_has_a_comment(open_crawl):
    query = """select attrelid::regclass::text || '.' || attname from pg_attribute
               where attrelid::regclass::text = any (%s) and attnum > 0
                 and (col_description(attrelid, attnum) is null or obj_description(attrelid) is null)"""
    assert column(open_crawl(), query, VIEWS) == []


def test_bad_seeds_are_named_and_good_ones_kept(open_crawl):
    crawl = open_crawl()
    with pytest.raises(
        UsageError, match=r"'ftp://a.invalid' is not an http.*'http://me:\*\*\*@b.invalid' holds a login"
    ):
        crawl.seed("ftp://a.invalid", "good.invalid", "http://me:secret@b.invalid")
    assert column(crawl, "select url from urls") == ["https://good.invalid/"]
    assert crawl.seed("good.invalid", ["https://GOOD.invalid/#top"]) == 0
    assert column(crawl, "select delay from hosts") == [0]
