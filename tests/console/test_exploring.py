"""A URL's tabs and a site's structure: each figure is true, and each list goes on to its end."""

import psycopg
from playwright.sync_api import expect

from ampelopsis.console import click_tree
from ampelopsis.db import console_structure, console_urls
from console.drivers import Console
from harness import column
from mockweb import links, ok, redirect, reply

# As if a URL had been fetched 60 times.
MORE_VERSIONS = """
    with copy as (select f.*, n from amp_url u join amp_fetch f on f.url_id = u.id, generate_series(3, 60) n
                  where u.url = %s and f.attempt = 2),
         document as (insert into amp_document (host_id, url_id, attempt, noindex, stale)
                      select host_id, url_id, n, false, false from copy)
    insert into amp_fetch (host_id, url_id, attempt, fetched_at, duration_ms, status, content_hash, content_type, head)
    select host_id, url_id, n, fetched_at, duration_ms, status, content_hash, content_type, head from copy"""


def every(screen, within, selector):
    """The text of each match in a card, and in its next pages."""
    card, found = screen.page.locator(within), []
    while True:
        found += card.locator(selector).all_text_contents()
        if not (onward := card.get_by_role("link", name="Next", exact=True)).count():
            return found
        screen.page.goto(onward.evaluate("link => link.href"))
        screen.check_fit()


def test_the_tabs_of_a_url_after_a_recrawl(cli, dsn, serve, crawled, screen):
    direct, moved = [f"/direct/{n}" for n in range(40)], [f"/moved/{n}" for n in range(15)]
    outside = [f"http://outside.invalid/{n}" for n in range(130)]
    lines = [f"row {n % 7} of a page that is long enough to fill two screens" for n in range(3500)]
    edited = [*lines[:3200], "the one new line", *lines[3201:]]
    routes = {
        "/": links(*direct, *(f"/via/{n}" for n in range(15)), "/wide", "/fickle", "/long", "/new", "/tagged", "/down"),
        "/direct/*": links("/target"),
        "/via/*": lambda request: links(request.target.replace("via", "moved")),
        "/moved/*": redirect("/target"),
        # It links three times, in two stored rows.
        "/wide": links(moved[0], *outside, moved[1], "/target"),
        "/fickle": [links("/target", "/missing"), ok()],
        "/target": ok("<pre>if a:\n    b</pre><pre>c</pre>" + "<li><b>item</b>" * 60),
        "/long": [ok("".join(f"<p>{line}" for line in each)) for each in (lines, edited)],
        "/new": [ok("<pre>" + "\n".join(f"{word} {n}" for n in range(1600))) for word in ("old", "new")],
        "/tagged": [
            ok(
                "<p>Same.",
                "text/html",
                'ETag: "1"',
                "X-Visit: first",
                "Set-Cookie: id=one;\r\n more",
                "set-cookie: nameless",
            ),
            reply("304 Not Modified", "X-Visit: 2"),
        ],
        "/down": [ok(), b""],
        "/missing": reply("404 Not Found"),
    }
    site = serve(routes)
    cli.ini("[extract:bold]\neach = li\nword = b\n")
    crawl = crawled(site.url, config=cli.folder / "ampelopsis.ini", max_retries=0)
    crawl.recrawl()
    crawl.run()
    console, page, main = Console(cli), screen.page, screen.main

    def tab(path, name):
        screen.open(console, "/page", url=site.url + path, tab=name)

    tab("/target", "links")
    sql = "select distinct source_url from links join urls on url = target_url where final_url = %s"
    sources = column(crawl, sql, site.url + "/target")
    assert len(sources) == 56 and site.url + "/fickle" not in sources
    expect(page.locator("#inward header")).to_have_text("Linked from56 pages")
    assert sorted(every(screen, "#inward", "a.url")) == sorted(url.removeprefix("http://") for url in sources)
    expect(page.locator("#inward .pager")).to_contain_text("51 to 56 of 56")
    tab("/target", "links")
    assert sum("through a redirect" in row for row in every(screen, "#inward", "li")) == 15
    tab("/missing", "why")
    expect(page.locator("#inward")).to_contain_text("No other stored page links here")
    assert "/fickle" not in console.text("/problems")
    tab("/wide", "links")
    assert every(screen, "#outward", "a.url")[1:-2] == [url.removeprefix("http://") for url in outside]

    screen.open(console, "/page", url=site.url + "/wide", tab="links", part=1)
    expect(page.locator("#outward .pager")).to_contain_text("101 to 133 of 133")
    screen.press("Previous", "link")
    expect(page.locator("#outward .pager")).to_contain_text("1 to 100 of 133")

    tab("/tagged", "headers")
    expect(main.locator("h2")).to_have_text("HTTP/1.1 304 Not Modified")
    screen.press("another response", "link")
    expect(page.get_by_role("row", name="X-Visit")).to_contain_text("first")
    expect(page.get_by_role("row", name="Set-Cookie").locator("td")).to_have_text(["id=(hidden)", "(hidden)"])
    tab("/down", "headers")
    expect(main.locator("h2")).to_have_text("No response")

    tab("/long", "versions")
    assert page.locator(".diff :is(del, ins)").all_text_contents() == ["-" + lines[3200], "+the one new line"]
    tab("/new", "versions")
    expect(main).to_contain_text("1,600 lines added, 1,600 removed")
    assert every(screen, "main", "ins") == [f"+new {n}" for n in range(1600)]

    tab("/long", "text")
    assert "".join(every(screen, "main", ".line")) == "".join(edited)
    tab("/target", "text")
    assert page.locator(".line").all_inner_texts()[:3] == ["if a:", "    b", "c"]
    tab("/target", "items")
    assert len(every(screen, "main", "pre")) == 60

    with psycopg.connect(dsn) as connection:
        connection.execute(MORE_VERSIONS, [site.url + "/fickle"])
    tab("/fickle", "versions")
    assert len(every(screen, "main", ".rows li")) == 60
    tab("/fickle", "why")
    assert len(every(screen, "main", ".rows li")) == 60

    session = crawl.connect()
    target = console_urls.page(session, site.url + "/target")
    assert console_urls.count_links_in(session, target, cap=30) == (30, False)
    console.stop()


def test_structure(cli, serve, crawled, screen, monkeypatch):
    outside = [f"http://outside.invalid/{n}" for n in range(300)]
    big, small = [f"/big/{n}" for n in range(270)], [f"/small/{n}" for n in range(40)]
    routes = {
        "/": links("/map", "/small/", *outside, "/big", "/loop", "/away"),
        "/map": links(*small[:5], *big[:5], "/big/"),
        "/big": redirect("/big/"),
        "/big/": links(*outside, "/", *big),
        "/small/": links(*small),
        "/big/269": links("/last"),
        "/last": ok("<title>\u200b\u200f</title>"),
        "/big/7": links("/deep", "/small/1"),
        "/deep": links("/deeper"),
        "/loop": redirect("/loop"),
        "/away": redirect("http://outside.invalid/"),
        "/*": links("/"),
        "/robots.txt": reply("404 Not Found"),
    }
    site = serve(routes)
    crawl = crawled(site.url, max_conn_per_host=8)
    console, page, main = Console(cli), screen.page, screen.main
    centre = page.locator(".heading a.url")

    screen.open(console, "/structure")
    expect(page.locator("#picture h2")).to_have_text("317 URLs")
    expect(page.locator("#picture")).to_contain_text("4 at 1 click, 310 at 2 clicks, 2 at 3 clicks.")
    expect(page.locator("#picture")).to_contain_text("The picture is a sample of 267")
    assert page.locator("#branches li").evaluate_all("rows => rows.map(row => row.textContent)") == [
        f"{site.host}/big/leads to 270\xa0›",
        f"{site.host}/small/leads to 40\xa0›",
        f"{site.host}/mapleads to 10\xa0›",
        f"{site.host}/loop",
    ]
    deep = page.locator("circle", has_text="/deep")
    assert round(deep.evaluate("dot => Math.hypot(dot.cx.baseVal.value, dot.cy.baseVal.value)")) == 300
    expect(main.get_by_text("Up one level")).to_have_count(0)

    screen.press("leads to 270\xa0›", "link")
    assert sorted(every(screen, "#branches", "a.clip")) == sorted(site.host + path for path in ["/", *big])
    screen.press("Previous", "link")
    screen.press("leads to 2\xa0›", "link")
    for path in ("/big/7", "/big/"):
        expect(centre).to_have_text(site.host + path)
        screen.press("Up one level", "link")
    expect(centre).to_have_text(site.host + "/")

    screen.open(console, "/structure", url=site.url + "/big/269")
    screen.press(site.host + "/last", "link")
    expect(screen.heading).to_have_text(site.host + "/last")

    # From a URL's own page, the way up is the picture's, whichever page the crawl first found it on.
    screen.open(console, "/structure", url=site.url + "/deeper")
    for path in ("/deep", "/big/7", "/big/", "/"):
        screen.press("Up one level", "link")
        expect(centre).to_have_text(site.host + path)
    console.stop()

    session = crawl.connect()
    front = console_urls.page(session, site.url + "/")
    [start] = console_structure.destinations(session, front.host_id, [(front.host_id, front.id)]).values()
    for limit in ("MAX_LINKS", "MAX_URLS"):
        with monkeypatch.context() as patch:
            patch.setattr(click_tree, limit, 100)
            rings = click_tree.rings(session, front.host_id, click_tree.Node(start))
            assert [(len(ring.nodes), ring.is_whole) for ring in rings] == [(4, True), (45, False)]
