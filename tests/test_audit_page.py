"""An audit's HTML report, in Chromium."""

from playwright.sync_api import expect, sync_playwright

from ampelopsis.audit.gaps import Gap
from audit_reports import SITE, finding, report
from harness import program

HOSTILE = "</script><!--<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>" + "w" * 200


def test_the_report_groups_filters_and_prints_and_text_stays_text(tmp_path):
    path = tmp_path / "report.html"
    report(
        *(finding("broken_link", f"/page/{n}", "/gone", "link “Offers”") for n in range(5000)),
        *(finding("missing_alt", "/", f"/caf%C3%A9/{n}.png", cause="it has no alt") for n in range(40)),
        finding("malformed_link", "/a", "javascript:window.ran=1", HOSTILE, HOSTILE, is_new=True),
        mended=[finding("broken_asset", "/", "/restored.png")],
        accepted=[finding("broken_link", "/", "/known")],
        gaps=[Gap("robots", 1, SITE + HOSTILE, True)],
    ).write(path)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})
        complaints, requested = [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("request", lambda request: requested.append(request.url))
        page.goto(path.as_uri())
        groups, findings = page.locator(".group"), page.locator("#findings")
        expect(page.locator("main section").first).to_contain_text("did not see the whole site")
        expect(page.locator(".tile")).to_have_text(
            ["5,001 errors", "40 warnings", "0 notices", "1 new", "1 mended", "1 accepted"]
        )
        expect(groups).to_have_count(12)
        expect(groups.nth(1)).to_contain_text(HOSTILE)
        assert page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [None, 390]
        assert page.locator("a:not([href^='https://'], [href^='#'])").count() == 0

        page.get_by_text("5,000 pages").click()
        page.get_by_role("button", name="and 4,950 more pages").click()
        expect(page.locator(".pages > div")).to_have_count(250)
        page.get_by_label("Sort").select_option("name")
        page.get_by_label("Filter").fill("CAFÉ/39")
        expect(groups).to_have_text(["/café/39.png It has no alton /"])
        page.get_by_role("button", name="1 mended").click()
        expect(findings).to_contain_text("/restored.png")

        page.get_by_role("link", name="Broken link").click()
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        expect(groups).to_have_count(44)
        page.evaluate("dispatchEvent(new Event('afterprint'))")
        expect(groups).to_have_count(12)
        assert (complaints, requested) == ([], [path.as_uri()])
