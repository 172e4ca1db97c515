"""A first visit to the console, its guards, and the crawl that it runs."""

import csv
import html
import io
import os
import re
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from console.drivers import Console
from harness import children, until
from mockweb import links, ok, redirect, reply, tree
from test_plans import READ, backlog  # noqa: F401

SCRIPT = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"


def test_a_newcomer_crawls_a_site_in_a_browser(embedded_cli, serve, screen):
    hostile = ok(f"<title>{SCRIPT}</title><p>A rare grapevine. {html.escape(SCRIPT)}{SCRIPT}")
    routes = {"/": links("/hostile", "/moved", "/slow/"), "/hostile": hostile, "/moved": redirect("/flaky")}
    routes["/flaky"] = [reply("404 Not Found"), ok("<title>Mended</title>")]
    endless = True
    routes["/slow/*"] = lambda request: links(f"/slow/{len(site.log)}") if endless else ok()
    site = serve(routes)
    embedded_cli.settings |= {"delay": 0.1, "parsers": 1, "cut_traps": "false"}
    console = Console(embedded_cli)
    page, heading, main, press = screen.page, screen.heading, screen.main, screen.press
    complaints, requested = [], set()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requested.add(urlsplit(request.url).netloc))

    page.goto(console.url)
    page.get_by_label("Address of a site").fill(site.url)
    page.keyboard.press("Enter")
    expect(heading).to_have_text("Ready to start")
    assert site.log == []
    press("Start")
    expect(page.locator("#activity")).to_contain_text("/slow/")
    press("Pause")
    expect(heading).to_have_text("Paused")
    until(lambda: not children(console.process.pid))
    endless = False
    press("Resume")
    expect(heading).to_have_text("Complete")

    press("Problems", "link")
    expect(main).to_contain_text("through a redirect")
    press(f"{site.host}/flaky", "link")
    expect(main).to_contain_text("It failed")
    press("Retry")
    expect(heading).to_have_text("Mended")

    press("Search", "link")
    page.get_by_role("searchbox").fill("grapevines")
    press("Search")
    expect(page.locator("mark")).to_have_text("grapevine")
    press(SCRIPT, "link")
    expect(heading).to_have_text(SCRIPT)
    expect(page.locator(".prose")).to_contain_text(SCRIPT)
    assert page.evaluate("window.ran") is None
    assert main.locator("script, img").count() == 0

    press("SQL", "link")
    page.get_by_label("Query").fill("select title, '=1+1' as sum from pages where url like '%/hostile'")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("cell", name=SCRIPT)).to_be_visible()
    with page.expect_download() as download:
        press("Download CSV")
    assert list(csv.reader(io.StringIO(download.value.path().read_text()))) == [["title", "sum"], [SCRIPT, "'=1+1"]]
    assert (complaints, requested) == ([], {urlsplit(console.url).netloc})
    console.stop()
    assert not (embedded_cli.folder / "ampelopsis-data/postgres/postmaster.pid").exists()


def test_other_sites_cannot_drive_it(cli, watcher):
    console = Console(cli)
    front = console.ask("/")
    assert "default-src 'none'" in front.headers["content-security-policy"]
    form = {"csrf": re.search(r'name="csrf" value="(.*?)"', front.text)[1], "seeds": "site.invalid"}
    refused = [
        console.ask("/", host="other.invalid"),
        console.ask("/search?q=x", sec_fetch_site="cross-site"),
        console.ask("/do/seed", form | {"csrf": "é"}),
        console.ask("/do/seed", form, origin="http://other.invalid"),
        console.ask("/do/seed", form, sec_fetch_site="same-site"),
    ]
    assert {answer.status for answer in refused} == {403}
    assert console.ask("/do/seed?seeds=site.invalid").status == 405
    assert watcher.status().queued == 0
    assert console.ask("/do/seed", form | {"back": "//other.invalid"}).headers["location"].startswith("/?")
    assert watcher.status().queued == 1

    assert "hunter2" not in console.post("/do/seed", seeds="http://me:hunter2@site.invalid/").text
    odd = [
        "/page",
        "/page?url=javascript:alert(1)",
        "/problems?host=%00x&skip=-1",
        "/structure?url=a.invalid",
        "/nothing",
    ]
    assert [console.ask(path).status for path in odd] == [400, 400, 400, 400, 404]
    assert "is a superuser" in console.post("/sql", query="select 1").text
    assert "in use" in cli("console", "--port", urlsplit(console.url).port, status=2).stderr
    console.stop()


def test_another_address_needs_a_token(cli):
    assert "--token" in cli("console", "--bind", "0.0.0.0", "--port", 0, status=2).stderr
    console = Console(cli, "--token")
    token = console.url.partition("=")[2]
    assert [console.ask(path).status for path in ("/", "/sql", "/?token=wrong")] == [401] * 3
    assert console.ask(f"/?token={token}").status == 303
    cookie = console.ask("/sign-in", {"token": token}).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert console.ask("/", cookie=cookie.partition(";")[0], host="crawler.invalid").status == 200


def test_its_crawl_has_its_settings_and_ends_with_it(cli, serve, watcher):
    site = serve(tree(3))
    console = Console(cli, "--set", "basic_auth=me:hunter2", "--set", "delay=0.2", "--set", "parsers=1")
    console.post("/do/seed", seeds=site.url)
    console.post("/do/start")
    until(lambda: len(site.targets) > 1)
    assert site.log[-1].header("authorization")
    assert "hunter2" not in console.text("/")
    console.process.kill()
    until(lambda: watcher.status().downloaders + watcher.status().parsers == 0)
    assert watcher.status().queued

    without_login = Console(cli)
    without_login.post("/do/start")
    until(lambda: "The crawl stopped. This crawl uses basic_auth" in without_login.text("/"))
    watcher.forget("basic_auth")
    without_login.post("/do/start")
    until(lambda: watcher.status().downloaders)
    without_login.stop()
    with pytest.raises(ProcessLookupError):
        os.killpg(without_login.process.pid, 0)


def test_a_page_shows_its_changes_and_hides_its_cookies(cli, serve, crawled):
    versions = [f'<meta property="og:title" content="Vine"><p>It costs {price}.' for price in (5, 7)]
    site = serve({"/": [ok(body, "text/html", "Set-Cookie: session=hunter2") for body in versions]})
    crawl = crawled(site.url, extract="opengraph")
    console = Console(cli)
    assert "Queued 1 URL again" in console.post("/do/recrawl", host=site.host).text
    until(lambda: crawl.status().complete)
    changes = console.text("/page", url=site.url, tab="versions")
    assert "<del>-It costs 5.</del><ins>+It costs 7.</ins>" in changes
    assert "Vine" in console.text("/page", url=site.url, tab="items")
    assert "session=(hidden)" in console.text("/page", url=site.url, tab="headers")
    console.stop()


def test_a_page_that_went_is_found_by_its_bare_url_and_shows_it(cli, serve, crawled):
    site = serve({"/": links("/vine"), "/vine": [ok("<p>In stock."), reply("404 Not Found")]})
    crawled(site.url).recrawl()
    console = Console(cli)
    found = console.ask("/search?" + urlencode({"q": site.host + "/vine"}))
    assert found.headers["location"] == "/page?" + urlencode({"url": site.url + "/vine"})
    until(lambda: "No page matches" in console.text("/search", q="node.js", mode="all"))
    until(lambda: "These have some of the words" in console.text("/search", q="link nonesuch"))
    for mode in ("all", "any"):
        assert "1 page found" in console.text("/search", q="link", mode=mode, under=site.host)
        assert "No page matches" in console.text("/search", q="link", mode=mode, under=site.host + "/docs")
    assert "Cannot search under" in console.ask("/search?q=vine&under=ftp://x").text
    versions = console.text("/page", url=site.url + "/vine", tab="versions")
    assert "Gone" in versions and "<del>-In stock.</del>" in versions
    console.stop()


def test_a_complete_crawl_offers_to_apply_new_rules(cli, serve, crawled):
    crawl = crawled(serve(tree(1)).url, max_depth=0)
    console = Console(cli, "--set", "max_depth=1")
    assert "unless you apply the new max_depth" in console.text("/")
    console.post("/do/start")
    until(lambda: crawl.status().pages == 11 and "Nothing is left to fetch." in console.text("/"))
    console.stop()


def test_problems_are_not_called_solved_while_they_are_queued(cli, serve, crawled):
    crawled(serve({"/": links("/missing")}).url).pause()
    console = Console(cli)
    assert "data-live" not in console.text("/problems")
    assert "1 URL waits on paused sites" in console.post("/do/retry").text
    waiting = console.text("/problems")
    assert "1 URL is still queued" in waiting and "data-live" in waiting
    console.stop()
