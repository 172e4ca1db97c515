"""The SQL page in a browser, on a server of one's own."""

import json
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from ampelopsis.console.sql_page import Place, place_of
from ampelopsis.db.schema import VIEWS
from console.drivers import PHONE, Console
from harness import Cli
from mockweb import links, ok
from postgres import add_crawler, postgres

LONG_PATH = "/" + "a-long-way-down" * 8


@pytest.fixture
def own_cli(tmp_path):
    with postgres() as server:
        cli = Cli(tmp_path, dsn=f"host=127.0.0.1 port={server.port} {add_crawler(server)}", delay=0, parsers=1)
        yield cli
        cli.close()


def test_the_place_of_a_mistake():
    assert place_of("select 1\nfrom é x y", 14) == Place(2, 6, "from ", "é", " x y")
    assert place_of("select (", 8) == Place(1, 9, "select (", "", "")
    assert sum(map(len, place_of("x" * 9000, 4000)[2:])) < 200


def test_a_session_at_the_sql_box(own_cli, serve, screen):
    site = serve(
        {"/": links(LONG_PATH, "/missing"), LONG_PATH: ok("<title>Vine</title><p>A rare grapevine."), "/new": ok()}
    )
    own_cli("crawl", site.url)
    console = Console(own_cli)
    page, press = screen.page, screen.press
    editor, answer, cells = page.get_by_label("Query"), page.locator("#answer"), page.locator(".result td")

    def run(text):
        editor.fill(text)
        with page.expect_navigation():
            press("Run")

    screen.open(console, "/sql")
    for text, expected in [
        ("select title from search('grapevines')", "Vine"),
        ("select text from passages where text ~ 'rare'", "A rare grapevine."),
        ("select count(*) > 0 from findings", "true"),
        ("select length('a\nb')", "3"),
    ]:
        run(text)
        expect(cells).to_have_text([expected])

    run("select 'é😀',\n  url frm pages")
    expect(answer).to_contain_text("line 2, column 11")
    expect(answer.locator("mark")).to_have_text("pages")
    assert editor.evaluate("box => box.value.slice(box.selectionStart)") == "pages"
    mistakes = ["selct 1", "select (", "select 1 where generate_series(1, 2) = 1", "select repeat('x', 99999)::int"]
    others = ["-- x\ndelete from amp_url", "select 1; select 2", "with a as (select 1) delete from amp_url"]
    others += ["with a as (delete from amp_url returning 1) table a", "select * from amp_url for update"]
    for text in mistakes + others:
        said = console.post("/sql", query=text).text.partition('role="alert">')[2].partition("</div>")[0]
        assert ("cannot write" in said, len(said) < 700) == (text in others, True), text

    run("select n, repeat(E'line\\n', 200000) from generate_series(1, 3) n")
    expect(cells.nth(1)).to_contain_text("1,000,000 characters")
    assert answer.bounding_box()["height"] < 400 and len(page.content()) < 50_000

    run("select n from generate_series(1, 450) n order by n")
    for button, heading, first in [
        ("Next", "201 to 400, and", "201"),
        ("Next", "of 450", "401"),
        ("Previous", "to 400", "201"),
    ]:
        press(button)
        expect(answer.locator("h2")).to_contain_text(heading)
        expect(cells.first).to_have_text(first)
    with page.expect_download() as download:
        press("Download JSON Lines")
    assert [json.loads(line) for line in download.value.path().open()] == [{"n": n} for n in range(1, 451)]

    page.set_viewport_size(PHONE)
    editor.fill("select url, title, size from pages where title = 'Vine'")
    page.get_by_role("button", name="Run").click()
    expect(answer.get_by_role("link", name=site.url + LONG_PATH)).to_be_in_viewport(ratio=1)

    editor.fill("select 'kept'")
    console.stop()
    console = Console(own_cli, "--port", urlsplit(console.url).port)
    press("Run")
    expect(answer).to_contain_text("has restarted")
    press("Run")
    expect(cells).to_have_text(["kept"])
    screen.open(console, "/sql")
    expect(editor).to_have_value("select 'kept'")
    expect(page.locator(".pairs th")).to_have_text(sorted(VIEWS))

    # A role that may only read cannot index the new page.
    own_cli("crawl", site.url + "/new")
    own_cli("sql", "revoke insert, update, delete on all tables in schema public from crawler")
    assert "Rows may be missing" in console.post("/sql", query="select * from search('rare')").text
    assert "would lack rows" in console.post("/sql", query="table contents", download="csv").text
    assert "Rows may be missing" not in console.post("/sql", query="table pages").text
    console.stop()
