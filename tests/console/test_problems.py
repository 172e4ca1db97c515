"""The list of URLs that failed or were skipped."""

import re
import threading

from playwright.sync_api import expect

from console.drivers import Console
from mockweb import links, ok, redirect, reply


def test_failures_of_every_kind_are_listed_with_advice(cli, serve, crawled, screen, tls):
    ended = threading.Event()
    untrusted, outside = serve({"/": ok()}, "127.0.0.1", tls=tls), serve({"/dead": reply("404 Not Found")})
    site = serve({"/": links("/hang", f"{outside.url}/dead"), "/hang": lambda _: ended.wait(60) and b""})
    seeds = site.url, untrusted.url, "nowhere.invalid"
    crawl = crawled(*seeds, check_external=True, allow_private=True, timeout=2, max_retries=0)
    ended.set()
    screen.open(Console(cli), "/problems")
    for address, words in {
        "nowhere.invalid": ("Name not found", "Check the spelling"),
        untrusted.host: ("Bad certificate or TLS", "set ca_file"),
        f"{site.host}/hang": ("Timed out", "Raise timeout"),
        f"{outside.host}/dead": ("404", site.host),
    }.items():
        for each in words:
            expect(screen.page.locator("tbody tr", has_text=address)).to_contain_text(each)
    assert screen.page.locator("tbody tr").count() == crawl.status().failed == 4


def test_a_long_list_has_every_page_and_a_query_for_the_same_rows(cli, serve, crawled, screen):
    site = serve({"/": links("/missing", "/deep", *(f"/no/{n}" for n in range(1060))), "/deep": links("/deeper")})
    crawl = crawled(site.url, url_blacklist_rx="/no/", max_depth=1)
    console = Console(cli)
    screen.open(console, "/problems", kind="skipped")
    expect(screen.page.locator(".chips")).to_contain_text("Filtered 1,000+")
    expect(screen.page.locator(".pager")).to_contain_text("1 to 25 of 1,061")
    screen.open(console, "/problems", kind="skipped", reason="filtered")
    expect(screen.page.locator(".pager")).to_contain_text("1 to 25 of 1,000+")
    screen.open(console, "/problems", kind="skipped", reason="filtered", skip=1025)
    screen.press("Next", "link")
    expect(screen.page.locator(".pager")).to_contain_text("1,051 to 1,060 of 1,060")

    screen.open(console, "/remove", host=site.host)
    expect(screen.main).to_contain_text("0 queued, 1 failed, 1,000+ skipped")

    pages = [console.text("/problems", kind="skipped", skip=skip) for skip in range(0, 1061, 25)]
    assert len({path for page in pages for path in re.findall(r"/(no/\d+|deeper)</a>", page)}) == 1061
    for fields, rows in [({}, 1061), ({"reason": "too_deep", "host": site.host}, 1)]:
        screen.open(console, "/problems", kind="skipped", **fields)
        screen.press("Open in SQL", "link")
        assert len(crawl.sql(screen.page.get_by_label("Query", exact=True).input_value())) == rows


def test_a_mended_redirect_loop_is_no_problem(cli, serve, crawled):
    routes = {"/": links("/a", "/one", "/on/0"), "/a": redirect("/b"), "/b": redirect("/a")}
    routes |= {"/one": redirect("/two"), "/two": redirect("/one")}
    routes["/on/*"] = lambda request: redirect(f"/on/{int(request.target[4:]) + 1}")
    crawl, console = crawled(serve(routes).url), Console(cli)
    looping = crawl.status().failed
    assert crawl.recrawl().failed == looping > 4

    routes["/two"] = ok()
    [one] = crawl.sql("select url from urls where url like '%/one'")
    console.post("/do/retry", url=one["url"])
    assert crawl.run().failed == looping - 2

    routes["/b"] = routes["/on/*"] = ok()
    crawl.recrawl()
    assert "Nothing has failed" in console.text("/problems")
    assert crawl.verify().problems == []
