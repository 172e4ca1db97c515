"""Removing a site."""

import psycopg
from playwright.sync_api import expect

from ampelopsis import Crawl
from console.drivers import WIDE, Console
from harness import children, column, until
from mockweb import links, ok, redirect, tree

STORED = "select host, count(*)::integer as pages from pages group by 1"


def test_a_site_goes_for_good_without_javascript(cli, dsn, serve, chromium):
    moved = serve(tree(1))
    address = moved.host.partition(":")[0]
    old = serve({"/": redirect(f"{moved.url}/")}, address)
    kept = serve({"/": links(f"{moved.url}/1", f"{old.url}/", "/a"), "/a": ok("<p>Kept")}, address)
    with Crawl(dsn=dsn, delay=0, parsers=1, url_blacklist_rx="/7$") as crawl:
        crawl.seed(old.url, kept.url)
        crawl.run()
        cli.settings |= {"parsers": 1}
        console = Console(cli)
        with chromium.new_context(viewport=WIDE, java_script_enabled=False) as context:
            page = context.new_page()
            page.goto(f"{console.url}hosts")
            page.get_by_role("link", name=f"Remove {old.host}").click()
            expect(page.locator("tbody td.lead")).to_have_text([old.host, moved.host])
            expect(page.locator("main")).to_contain_text("10 stored pages")
            expect(page.locator("td[data-label=Skipped]")).to_have_text(["0", "1"])
            assert "Nothing was removed" in console.post("/remove", host=old.host, hosts=1).text
            assert crawl.status().pages == 12
            page.get_by_role("button", name="Remove the site").click()
            expect(page.locator("tbody td.lead a.url")).to_have_text([kept.host])
        until(lambda: "Removing" not in console.text("/hosts"))
        assert crawl.sql(STORED) == [{"host": kept.host, "pages": 2}]
        assert column(crawl, "select count(*) from amp_body") == [2]
        assert console.ask(f"/remove?host={old.host}").status == 404

        asked = len(old.log) + len(moved.log), len(kept.log)
        console.post("/do/recrawl")
        until(lambda: len(kept.log) > asked[1] and not children(console.process.pid))
        assert len(old.log) + len(moved.log) == asked[0]
        assert crawl.sql(STORED) == [{"host": kept.host, "pages": 2}]
    console.stop()


def test_a_long_removal_holds_up_no_page_and_outlasts_the_console(cli, dsn, screen):
    with Crawl(dsn=dsn, match_domain=True) as crawl, psycopg.connect(dsn) as blocker:
        crawl.seed((f"http://big.site.invalid/{n}" for n in range(3000)), "http://www.site.invalid/")
        console = Console(cli)
        screen.open(console, "/remove", host="big.site.invalid")
        expect(screen.main).to_contain_text("match_domain is on for www.site.invalid")
        crawl.forget("match_domain")
        crawl.purge(hosts=["www.site.invalid"])
        crawl.pause("big.site.invalid")

        blocker.execute("select from amp_url where url = 'http://big.site.invalid/2500' for update")
        screen.open(console, "/remove", host="big.site.invalid")
        expect(screen.main).to_contain_text("only a new seed brings it back")
        screen.press("Remove the site")
        expect(screen.main).to_contain_text("Removing big.site.invalid: 2,000 URLs deleted so far")
        expect(screen.page.get_by_role("button", name="Start", exact=True)).to_have_count(0)
        screen.open(console)
        expect(screen.heading).to_have_text("Removing a site")
        expect(screen.page.locator("#controls button")).to_have_count(0)
        assert "still being removed" in console.post("/do/seed", seeds="big.site.invalid").text
        console.stop()
        blocker.rollback()
        assert crawl.status().queued == 1000

        console = Console(cli)
        until(lambda: column(crawl, "select count(*) from urls") == [0])
        screen.open(console)
        expect(screen.heading).to_have_text("Crawl your first site")
        crawl.seed("http://big.site.invalid/")
        assert column(crawl, "select paused from hosts") == [False]
    console.stop()
