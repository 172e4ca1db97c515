"""Findings, records, changes, and the trial of an extractor: each figure and download against SQL."""

import csv
import io
import json
import re
from urllib.parse import urlencode

import psycopg
from playwright.sync_api import expect

from console.drivers import PHONE, Console
from harness import until
from mockweb import links, ok, reply

HOSTILE = "<img src=x onerror=alert(1)>"
PRODUCT = "[extract:product]\nmatch = /p/\n@key = sku\nsku = .sku\nprice as number = .price\n"
PARSER = "def parse(page):\n    yield from page.links()\n    if page.url.endswith('/p/1'):\n        yield {'tags': ['a', 'b']}\n"


def product(number, price, elsewhere=""):
    sku = HOSTILE.replace("<", "&lt;") if number == 0 else f"K-{number}"
    body = f'<h1>Kettle</h1><b class="sku">{sku}</b> <i class="price">{price}</i><a href="/lost">Help</a>{elsewhere}'
    return ok(f'<html lang="en"><title>Kettle {number}</title>{body}')


def all_rows(screen):
    """The text of each row of a list, over all its pages."""
    rows = screen.main.locator("table.stack tbody tr")
    found = rows.all_inner_texts()
    while screen.page.get_by_role("link", name="Next", exact=True).count():
        screen.press("Next", "link")
        found += rows.all_inner_texts()
    return found


def downloaded(screen, label="CSV"):
    with screen.page.expect_download() as started:
        screen.page.get_by_role("link", name=label, exact=True).click()
    text = started.value.path().read_text("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)) if label == "CSV" else map(json.loads, text.splitlines()))


def test_a_shop_is_audited_extracted_and_watched(cli, serve, screen, watcher):
    other, prices = serve({"/": ok()}), {n: n + 10 for n in range(60)} | {2: "Ask us"}

    def page(request):
        number = int(request.target.removeprefix("/p/"))
        outward = f'<a href="{other.url}/">Maker</a><img src="/photo.png" alt="">'
        return product(number, prices[number], outward) if number in prices else reply("404 Not Found")

    site = serve({"/": links(*(f"/p/{n}" for n in prices)), "/p/*": page, "/lost": reply("404 Not Found")})
    (cli.folder / "mine.py").write_text(PARSER)
    (cli.folder / "ampelopsis.ini").write_text(f"[root]\nparser = mine.py:parse\nparsers = 1\n{PRODUCT}")
    cli("seed", site.url)
    console, main = Console(cli), screen.main
    for path, words in [("/findings", "No page to check"), ("/records", "No records"), ("/changes", "No changes yet")]:
        assert words in console.text(path)
    cli("crawl")
    requests = len(site.log)

    screen.page.set_viewport_size(PHONE)
    screen.open(console, "/findings")
    for item in screen.page.get_by_role("navigation", name="Main").get_by_role("link").all():
        expect(item).to_be_in_viewport(ratio=0.99)
    expect(main).to_contain_text("Checked 61 pages: 60 errors")
    expect(screen.page.locator("[data-live]")).to_have_count(0)
    assert (len(site.log), other.log) == (requests, [])
    expect(main).to_contain_text("1 URL on other hosts went unchecked")
    expect(main).to_contain_text("1 image or other file not requested")
    counts = watcher.sql("select problem, count(*) from findings group by 1")
    shown = {
        row.locator("a").inner_text(): int(row.locator("b").inner_text()) for row in main.locator("li:has(b)").all()
    }
    assert shown == {row["problem"]: row["count"] for row in counts}
    assert len(downloaded(screen)) == sum(shown.values())
    screen.press("broken_link", "link")
    expect(main).to_contain_text("Correct the link or remove it")
    assert len(all_rows(screen)) == 1
    screen.press("59 more pages", "link")
    assert len(set(all_rows(screen))) == 60
    assert [row["target_url"] for row in downloaded(screen)] == [f"{site.url}/lost"] * 60

    screen.press("Records", "link")
    expect(main.locator("td").nth(1)).to_have_text('["a", "b"]')
    assert [row["data"] for row in downloaded(screen, "JSON Lines")] == [{"tags": ["a", "b"]}]
    screen.press("product 60", "link")
    expect(main).to_contain_text(HOSTILE)
    expect(main).to_contain_text("Not read “Ask us”")
    assert len(set(all_rows(screen))) == 60
    expect(main).to_contain_text("51 to 60 of 60")
    assert {row["sku"]: row["price"] for row in downloaded(screen, "JSON Lines")}["K-7"] == 17
    screen.press("1 value", "link")
    assert [(row["field"], row["text"]) for row in downloaded(screen)] == [("price", "Ask us")]

    prices[7] = 9.5
    del prices[8]
    cli("recrawl")
    screen.press("Changes", "link")
    expect(main.locator(".chips a")).to_have_text(["All 63", "Changed 1", "New 61", "Gone 1"])
    assert len(all_rows(screen)) == len(downloaded(screen)) == len(watcher.sql("select url from changes")) == 63
    screen.press("Changed 1", "link")
    assert [row["url"] for row in downloaded(screen)] == [f"{site.url}/p/7"]
    screen.press("Of records", "link")
    assert len(all_rows(screen)) == len(downloaded(screen)) == len(watcher.sql("select cursor from item_changes")) == 2
    screen.press("Changed 1", "link")
    expect(main).to_contain_text("price 17 → 9.5")
    screen.press("Diff", "link")
    expect(main.locator("ins").first).to_contain_text("9.5")

    screen.press("Records", "link")
    screen.press("product 59", "link")
    screen.press("Findings", "link")
    expect(main).to_contain_text("Checked 60 pages")
    console.stop()


def test_links_to_fragments_of_one_dead_page_are_one_row(cli, serve, screen):
    pages = {"/": links("/a", "/lost#1", "/lost#2", "/lost!#1", "/lost!#2"), "/a": links("/lost")}
    site = serve(pages | {"/lost*": reply("404 Not Found")})
    cli("audit", site.url, "--fail-on", "never")
    console = Console(cli)
    screen.open(console, "/findings", problem="broken_link")
    assert len(all_rows(screen)) == 2
    expect(screen.main).to_contain_text("in 2 links")
    screen.press("1 more page", "link")
    expect(screen.main).to_contain_text("3 findings for")
    assert len(all_rows(screen)) == 3
    assert [row["target_url"] for row in downloaded(screen)] == [f"{site.url}/lost{end}" for end in ("", "#1", "#2")]
    console.stop()


def test_a_check_that_is_new_or_edited_is_run_though_the_crawl_has_not_moved(cli, serve, screen):
    cli("audit", serve({"/": links("/a"), "/a": ok()}).url, "--fail-on", "never")
    for query, count in [("select url from pages", "2"), ("select url from pages limit 1", "1")]:
        (cli.folder / "ampelopsis.ini").write_text(f"[check:mine]\nquery = {query}\n")
        assert "A check of yours is new or edited" in cli("sql", "select count(*) from findings").stderr
        console = Console(cli)
        screen.open(console, "/findings")
        expect(screen.main.locator("li:has(a:text-is('mine')) b")).to_have_text(count)
        console.stop()


def test_an_extractor_is_tried_on_a_stored_page(cli, serve, screen, watcher):
    rows = "".join(f"<li><b>Item {n}</b><i>{n or 'Ask us'}</i></li>" for n in range(70))
    site = serve({"/": links("/" + "a" * 60), "/*": ok(f"<ul>{rows}</ul>")})
    cli("crawl", site.url)
    (cli.folder / "mine.py").write_text("open('ran', 'w')\ndef parse(page): pass")
    console, url = Console(cli, "--set", "parse_timeout=1", "--set", "parser=mine.py:parse"), f"{site.url}/{'a' * 60}"
    text, requests = "[extract:row]\neach = li\nname = b\nprice as number = i", len(site.log)

    def attempt(text):
        screen.page.get_by_label("Extractor, as in").fill(text)
        with screen.page.expect_navigation():
            screen.press("Try")

    screen.open(console, "/records")
    screen.press("Try one on a stored page", "link")
    screen.page.get_by_label("Stored page").fill(url.removeprefix("http://"))
    attempt(text.replace("= b", "= b["))
    mistake = screen.page.get_by_role("alert").last.inner_text().removeprefix("Your text")
    expect(screen.page.get_by_label("Extractor, as in")).to_have_value(text.replace("= b", "= b["))
    (cli.folder / "bad.ini").write_text(text.replace("= b", "= b["))
    assert "[extract:row]" in mistake and mistake in cli("parse", "--try", url, "--config", "bad.ini", status=2).stderr
    attempt(text)
    expect(screen.main).to_contain_text("gives 70 records")
    expect(screen.main).to_contain_text("[extract:row]: price is null for 'Ask us'")
    expect(screen.main.locator("tbody").first.locator("tr")).to_have_count(50)
    expected = [{"url": url, "name": f"Item {n}", "price": n or None} for n in range(70)]
    assert downloaded(screen, "JSON Lines") == expected

    for typed, words in [
        (f"\ufeff{text}\nmatch = /p/".replace("\n", "\r\n"), "its match is not found in this page"),
        ("name = b", "must begin with a line that names the extractor"),
        (f"[root]\nparser = mine.py:parse\n{text}", "only [extract:NAME] sections"),
        (f"{text}\nmatch = (a+)+b", "The trial was stopped after 1 s"),
    ]:
        assert words in console.ask(f"/try?{urlencode({'url': url, 'text': typed})}").text
    assert "No body is stored" in console.ask(f"/try?{urlencode({'url': f'{site.url}/new', 'text': text})}").text
    assert (len(site.log), watcher.sql("select url from items"), (cli.folder / "ran").exists()) == (requests, [], False)
    console.stop()


def test_a_long_list_admits_where_its_count_stops_and_goes_on(cli, serve, dsn):
    (cli.folder / "ampelopsis.ini").write_text(
        "[extract:row]\neach = li\nn as integer = b\n"
        "[check:many]\nquery = select 'page ' || n as url from generate_series(1, 10010) n\n"
    )
    first = "<li><b>1</b>"
    site = serve({"/": [ok("<li><b>0</b>"), ok(first * 10_060)]})
    cli("crawl", site.url)
    cli("recrawl")
    console = Console(cli)
    assert "10,051 to 10,060 of 10,000+" in console.text("/records", skip=10_050)
    assert "The list ends before this" in console.text("/records", skip=20_000)
    until(lambda: "10,001 to 10,010 of 10,000+" in console.text("/findings", problem="many", skip=10_000))
    recent = console.text("/changes", of="records", change="changed")
    assert "None in this stretch" in recent and "10,000+" in recent
    older = console.text("/changes", of="records", change="changed", upto=re.search(r"upto=(\d+)", recent)[1])
    with psycopg.connect(dsn) as connection:
        (changed,) = connection.execute("select count(*) from item_changes where change = 'changed'").fetchone()
    assert older.count("<del>") == changed == 1
    console.stop()

    cli("seed", f"{site.url}/more")
    (cli.folder / "ampelopsis.ini").write_text("[check:many]\nquery = select url from nowhere\n")
    console = Console(cli)
    until(lambda: "could not be brought up to date. [check:many]" in console.text("/findings", poll=1))
    console.stop()
