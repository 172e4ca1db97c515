"""A strict run is judged by what it did itself."""

import pytest

from ampelopsis import RunFailedError
from harness import column
from mockweb import links, ok, reply, robots

PRODUCTS = [f"/p/{n}" for n in range(4)]
OTHERS = [f"/{n}" for n in range(16)]


def product(price="<b>5</b>"):
    return ok(f"<h1>Kettle</h1>{price}")


@pytest.fixture
def shop(serve):
    pages = dict.fromkeys(PRODUCTS, product()) | dict.fromkeys(OTHERS, ok())
    missing = reply("404 Not Found")
    pages |= {"/": links(*pages, "/broken"), "/robots.txt": robots("")}
    site = serve(
        {"/robots.txt": lambda _: pages["/robots.txt"], "/*": lambda request: pages.get(request.target, missing)}
    )
    site.pages = pages
    return site


def test_recrawl_strict(shop, cli, watcher):
    def recrawl(pages, status):
        shop.pages.update(pages)
        return cli("recrawl", "--strict", status=status).stderr

    cli.ini("[root]\nmax_retries = 0\n[extract:product]\nmatch = /p/\nname = h1\nprice = b")
    cli("crawl", "--strict", shop.url)
    told = recrawl(dict.fromkeys(PRODUCTS, reply("500 Oops")), status=1)
    assert f"of 4 known pages with records of product, 4 failed, such as {shop.url}/p/0 (HTTP 500" in told
    assert column(watcher, "select count(*) from items") == [4]
    cli("recrawl", "--strict", "--older-than", "1h")

    told = recrawl(dict.fromkeys(PRODUCTS[1:], product("<u>5</u>")), status=1)
    assert "3 of 3 pages no longer give price of product" in told
    assert "only the stale copies of 1 page that failed still give price of product" in recrawl({}, status=1)
    # One page that goes, and one that fails, are results.
    mended = dict.fromkeys(PRODUCTS, product()) | {"/p/3": reply("404 Not Found"), "/1": reply("500 Oops")}
    assert "Error" not in recrawl(mended, status=0)

    assert "of 20 known pages, 20 failed" in recrawl({"/robots.txt": robots("User-agent: *\nDisallow: /")}, status=1)
    shop.close()
    assert "Warning: " + shop.host + ": of 20 known pages, 20 failed" in cli("recrawl").stderr
    assert column(watcher, "select count(*) from pages") == [20]


def parse(page):
    yield from page.links()
    if "/p/" in page.url:
        yield {"price": int(page.html.findtext(".//b"))}


def test_strict_from_python(shop, open_crawl):
    shop.pages["/p/0"] = product("<b>free</b>")
    crawl = open_crawl(parser=parse)
    crawl.seed(shop.url)
    with pytest.raises(RunFailedError, match=r"Parsing failed on 1 of 21 pages, such as \S+/p/0 with ValueError"):
        crawl.run(strict=True)
    assert crawl.recrawl(strict=True).pages == 21
    shop.pages.update(dict.fromkeys(["/", *PRODUCTS, *OTHERS], reply("503 Later", "Retry-After: 3600")))
    with pytest.raises(RunFailedError, match="of 21 known pages, 21 failed"):
        crawl.recrawl(strict=True)


def test_markup_that_was_always_broken_fails_no_later_run(serve, crawled):
    def script(text):
        return f"<script type=application/ld+json>{text}</script>"

    offer, broken = script('{"offers": {"price": "on request"}}'), script('{"priceRange": }')
    pages = {"/": ok(offer + broken + "<a href=/good></a>"), "/good": ok(offer), "/new": ok(offer + broken)}
    site = serve({"/robots.txt": robots(""), "/*": lambda request: pages.get(request.target, reply("404 No"))})
    crawl = crawled(site.url, extract="offers")
    pages["/good"] = ok(offer + "<a href=/new></a>")
    assert crawl.recrawl(strict=True).pages == 3
    assert column(crawl, "select text from unread_values") == ["on request"] * 3
    pages["/good"] = ok(offer + broken)
    with pytest.raises(RunFailedError, match=r"such as \S+/good with .* JSON-LD"):
        crawl.recrawl(strict=True)


def test_a_parser_that_always_fails_is_loud(shop, crawled, caplog):
    crawled(shop.url, parser=lambda page: page.price)
    assert "Parsing failed on 1 of 1 page" in caplog.text and "AttributeError" in caplog.text


def test_python_is_told_of_an_empty_stream_and_of_a_view_that_is_behind(shop, open_crawl, caplog):
    crawl = open_crawl(max_depth=0)
    crawl.seed(shop.url + "/broken")
    assert list(crawl.stream()) == []
    assert "/broken gave no page (HTTP 404" in caplog.text
    crawl.seed(shop.url + PRODUCTS[0])
    crawl.run()
    assert crawl.sql("select * from passages") == []
    assert "The index is 1 page behind. To bring it up to date: crawl.index()" in caplog.text
