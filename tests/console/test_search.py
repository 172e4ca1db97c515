"""From a question to its passage, and on to the page's Markdown."""

import csv
import zipfile
from urllib.parse import urlencode

from playwright.sync_api import expect

from console.drivers import Console
from mockweb import links, ok

FILLER = "<p>" + "Vines climb walls in the summer sun. " * 60
GUIDE = (
    f"<title>Guide</title><main><h1>Guide</h1>{FILLER * 60}<h2 id=pruning>Pruning</h2>"
    f"<p>Prune the &lt;b&gt;canes in <b>February</b>.<h2 id=pests>Pests</h2>{FILLER}</main>"
)


def test_a_question_leads_to_its_passage(cli, serve, crawled, screen):
    plots = {f"/plot/{n}": ok(f"<title>Plot {n}</title><p>Trellis number {n}.") for n in range(105)}
    picture = ok(b"GIF89a", "image/gif")
    site = serve({"/": links("/guide/", "/picture", *plots), "/guide/": ok(GUIDE), "/picture": picture} | plots)
    crawled(site.url)
    console = Console(cli)
    page, main, press = screen.page, screen.main, screen.press

    def downloaded(label):
        with page.expect_download() as download:
            press(label, "link")
        return download.value.path()

    # Nothing is indexed yet.
    screen.open(console, "/page", url=f"{site.url}/plot/7")
    press("Markdown", "link")
    expect(main.locator("pre")).to_have_text("Trellis number 7.")
    assert len(zipfile.ZipFile(downloaded("Markdown (zip)")).namelist()) == 107
    assert "No Markdown" in console.text("/page", url=f"{site.url}/picture", tab="markdown")

    screen.open(console, "/search", q="When should I prune my roses?")
    expect(main).to_contain_text("1 page found,")
    expect(page.get_by_title("Open the live page")).to_have_attribute("href", f"{site.url}/guide/#pruning")
    page.get_by_role("link", name="Read the passage").click()
    expect(page.locator("#passage")).to_be_in_viewport()
    expect(page.locator("#passage")).to_contain_text("canes in **February**.")
    press("Previous", "link")
    expect(main).to_contain_text("Vines climb")
    with page.expect_download() as download:
        page.locator(".downloads").get_by_role("link", name="Markdown", exact=True).click()
    assert download.value.path().read_text().count("Vines climb") == 61 * 60

    screen.open(console, "/search", q="trellis", mode="any", skip=90)
    expect(main).to_contain_text("At least 100 pages match")
    press("Next", "link")
    expect(main).to_contain_text("105 pages found")
    expect(main.get_by_role("listitem")).to_have_count(5)
    assert {row["url"] for row in csv.DictReader(downloaded("CSV").open())} == {site.url + path for path in plots}

    assert "105 pages found" in console.text("/search", q="trellis", mode="any", skip=100)

    for typed, path in [("", "/"), ("/guide", "/guide/"), ("/guide/#pests", "/guide/"), ("/unseen", "/unseen")]:
        found = console.ask("/search?" + urlencode({"q": site.host + typed}))
        assert found.headers["location"] == "/page?" + urlencode({"url": site.url + path})
    assert "No page matches" in console.text("/search", q="tcp/ip")
    console.stop()
