"""Starting a crawl with rules, and changing them later."""

from playwright.sync_api import expect

from ampelopsis import Crawl
from ampelopsis.control import rules
from console.drivers import Console
from harness import children, column, finished, outcomes, until
from mockweb import links, ok, tree

RULES = "select rules from amp_crawl"


def test_a_crawl_starts_with_rules_and_later_gets_wider_ones(cli, dsn, serve, screen):
    routes = {"/docs/": links("/docs/a", "/docs/b", "/docs/c", "/docs/print", "/shop"), "/docs/a": links("/docs/deep")}
    site = serve(routes | {"/docs/*": ok("<p>A page"), "/shop": ok("<p>A shop")})
    cli.settings = {"dsn": dsn, "parsers": 1}
    console = Console(cli, "--set", "page_limit=2")
    page, main, crawl = screen.page, screen.main, Crawl(dsn=dsn)
    names = ("Address of a site", "Page limit", "Depth", "Delay", "Exclude", "Stay under the folder")
    seed, limit, depth, delay, exclude, folder = (page.get_by_label(name, exact=True) for name in names)

    def run_by(button):
        screen.press(button)
        until(lambda: crawl.status().complete and not children(console.process.pid))
        return outcomes(crawl, site)

    screen.open(console)
    expect(limit).to_have_value("2")
    for field, text in ((seed, f"{site.url}/docs/"), (depth, "one"), (delay, "1ms"), (exclude, "print")):
        field.fill(text)
    folder.check()
    screen.press("Add seed")
    refusal = cli("status", "--set", "max_depth=one", status=2).stderr.partition("--set: ")[2].strip()
    assert refusal.startswith("max_depth must be")
    expect(page.get_by_role("alert")).to_contain_text(refusal)
    expect(page.locator("[aria-invalid]")).to_have_attribute("name", "max_depth")
    expect(seed).to_have_value(f"{site.url}/docs/")
    expect(exclude).to_have_value("print")
    expect(folder).to_be_checked()
    depth.fill("1")
    seed.fill("ftp://example.org/")
    screen.press("Add it with these rules")
    expect(depth).to_have_value("1")
    assert (column(crawl, RULES), crawl.status().outlook) == ([{}], "unseeded")

    seed.fill(f"{site.url}/docs/")
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request))
    page.get_by_role("button", name="Add seed").dblclick(delay=30)
    expect(page.get_by_role("status")).to_have_text("Added 1 seed.")
    assert len(sent) == 1
    found = run_by("Start")
    assert (crawl.status().pages, found["/docs/c"]) == (2, "skipped page_limit")
    assert (found["/docs/print"], found["/shop"]) == ("skipped filtered", "skipped off_scope")

    screen.open(console, "/rules")
    expect(delay).to_have_value("0.001")
    limit.fill("1,000")
    exclude.fill("(")
    screen.press("Save")
    expect(exclude).to_have_attribute("aria-invalid", "true")
    expect(limit).to_have_value("1,000")
    assert crawl.rules().root.page_limit == 2
    exclude.fill("print")
    # The form must not undo this, and the console's own --set must not undo the form.
    cli("seed", f"{site.url}/docs/", "--set", "delay=0")
    found = run_by("Save and start")
    expect(main).to_contain_text("page_limit is now 1000 (was 2).")
    assert (crawl.status().pages, found["/docs/deep"], crawl.rules().root.delay) == (4, "skipped too_deep", 0)

    screen.open(console, "/rules")
    depth.fill("")
    exclude.fill("")
    folder.uncheck()
    page.locator("[name=csrf]").evaluate("field => field.value = 'that of an earlier console'")
    screen.press("Save")
    expect(page.get_by_role("alert")).to_contain_text("has restarted")
    assert crawl.rules().root.max_depth == 1
    found = run_by("Save and start")
    assert {found[path] for path in ("/docs/deep", "/docs/print", "/shop")} == {"fetched"}
    console.stop()

    console = Console(cli, "--set", "page_limit=2")
    screen.open(console, "/rules")
    expect(limit).to_have_value("2")
    expect(page.locator("#page_limit-about")).to_contain_text("the crawl has 1000 until you save or start")
    console.stop()
    crawl.close()


def test_the_form_saves_nothing_that_would_not_hold(cli, dsn, serve, screen):
    site = serve(tree(3))
    ini = f"[root]\nmax_depth = 5\nbrowser = no-such-browser\n[host:{site.host}]\nurl_blacklist_rx = /7\n"
    cli.ini(ini)
    cli.settings = {"dsn": dsn, "parsers": 1, "url_whitelist_rx": "/"}
    running = cli.start("crawl", site.url, "--set", "delay=3")
    console = Console(cli)
    with Crawl(dsn=dsn) as crawl:
        until(lambda: crawl.status().downloaders)
        before = column(crawl, RULES)
        screen.open(console, "/rules")
        for name, origin in (("max_depth", "ampelopsis.ini"), ("url_whitelist_rx", "AMPELOPSIS_URL_WHITELIST_RX")):
            expect(screen.page.locator(f"#{name}")).to_be_disabled()
            expect(screen.page.locator(f"#{name}-about")).to_contain_text(origin)
        expect(screen.page.locator("#site-rules tbody td")).to_contain_text([site.host, "url_blacklist_rx", "/7"])

        for form, cause in (({"max_depth": 9}, "would put it back"), ({"render": "auto"}, "Rendering needs Chromium")):
            answer = console.post("/rules", page_limit=5, **form)
            assert (answer.status, cause in answer.text) == (400, True)
        assert "No rule has changed" in console.post("/rules", parser="os:system", body_store="/tmp", proxy="x").text
        cli.ini(ini.replace("[root]", "[root]\npage_limit = 9"))
        assert "The ini has been edited" in console.post("/rules", page_limit=5).text
        assert column(crawl, RULES) == before
        cli.ini(ini)

        assert "delay is now 0 (was 3)" in console.post("/rules", page_limit=100, delay=0).text
        finished(running)
        assert crawl.status().pages == 100
    console.stop()


def test_a_run_finishes_the_judging_that_a_form_had_no_time_for(dsn, serve):
    site = serve(tree(1))
    with Crawl(dsn=dsn, delay=0, parsers=1, max_depth=0) as crawl:
        crawl.seed(site.url)
        assert crawl.run().pages == 1
        rules.apply(crawl.connect(), crawl.config.with_root("the console", {"max_depth": 1}), patience=0)
        assert (crawl.status().complete, crawl.run().pages) == (False, 11)
