"""A crawl that a release stored, or is still running, comes to no harm from today's code."""

import json
import subprocess
import threading
from contextlib import closing
from types import SimpleNamespace

import psycopg
import pytest

from ampelopsis import Crawl
from compat.untidy_site import CELLAR, PAGES, Shop
from harness import QUICK, Cli, column, finished, until
from mockweb import tree

INI = """[root]
delay = 0
parsers = 1
body_store = bodies

[extract:product]
each = .product
name = h2
price = b

[extract:outline]
match = /noisy/
paragraphs[] = p
cells[] = td
"""
COLUMNS = """select table_name, column_name, data_type from information_schema.columns
             join information_schema.views using (table_schema, table_name)
             where table_schema = 'public' and table_name not like 'amp\\_%' order by table_name, ordinal_position"""
ANSWERS = {
    "pages_at": "select url, content_hash, title from pages_at((select min(changed_at) from changes where change = 'gone') - interval '1 microsecond')",
    "changes_since": "select cursor, url, change, changed_at from changes_since(0)",
    "search": "select url, title from search('damson or quince')",
}


def command_of(python, folder, **settings):
    cli = Cli(folder, **settings)
    cli.command = [python, "-m", "ampelopsis"]
    return cli


def view_columns(url):
    views = {}
    with psycopg.connect(url) as connection:
        for view, *name_and_type in connection.execute(COLUMNS):
            views.setdefault(view, []).append(name_and_type)
    return views


def contents(url, views):
    """The rows of these columns of these views, and what the SQL functions answer."""
    queries = {view: f"select {', '.join(name for name, _ in columns)} from {view}" for view, columns in views.items()}
    with psycopg.connect(url) as connection:
        return {
            name: connection.execute(f"select to_jsonb(q) from ({query}) q order by 1").fetchall()
            for name, query in (queries | ANSWERS).items()
        }


@pytest.fixture(scope="module")
def stored(release, tmp_path_factory):
    """The release's embedded crawl of two weeks of the shop, left with URLs queued, unparsed and in the inbox."""
    folder = tmp_path_factory.mktemp("stored")
    old = command_of(release, folder)
    old.ini(INI)
    with closing(Shop()) as shop:
        old("db", "start")
        try:
            old("crawl", shop.url)
            shop.week = 2
            old("recrawl")
            old("rank")
            old("seed", shop.url + CELLAR[0])
            old("download", "--single-action")
            old("seed", shop.url + CELLAR[1], "--priority", 3, "--meta", '{"shelf": 1}')
            old("sql", f"select enqueue('{shop.url}/cellar/inbox'), (select count(*) from search('jam'))")
            url = old("db", "url").stdout.strip()
            views = view_columns(url)
            rows, status = contents(url, views), old.status()
            old("db", "backup", "backup.zip")
        finally:
            old("db", "stop")
        assert [name for name in rows if not rows[name]] == ["workers"]
        assert status["queued"] and status["unparsed"] and any(path.is_file() for path in folder.glob("bodies/**/*"))
        yield SimpleNamespace(folder=folder, shop=shop, views=views, rows=rows, status=status)


@pytest.fixture(params=["data_dir", "backup"])
def opened(request, stored, make_database):
    """That crawl under today's code, with none of its rules given again."""
    stored.shop.week = 2
    if request.param == "data_dir":
        crawl = Crawl(data_dir=stored.folder / "ampelopsis-data", parsers=1)
    else:
        crawl = Crawl(dsn=make_database("template0"), parsers=1)
        crawl.restore(stored.folder / "backup.zip")
    with crawl:
        yield crawl


def test_a_half_done_crawl_opens_whole_finishes_and_recrawls_with_no_false_change(stored, opened):
    crawl, shop = opened, stored.shop
    status = crawl.status()
    for name in ("queued", "fetched", "failed", "skipped", "pages", "unparsed", "body_bytes", "stored_bytes"):
        assert getattr(status, name) == stored.status[name], name
    views = view_columns(crawl.database.url())
    assert {view: views.get(view, [])[: len(columns)] for view, columns in stored.views.items()} == stored.views
    assert contents(crawl.database.url(), stored.views) == stored.rows
    assert crawl.verify().problems == []
    assert {name: crawl.dump(f"{shop.url}/still/{name}")[1] for name in PAGES} == {
        name: body for name, (_, body) in PAGES.items()
    }
    assert {"-1", "+2"} <= {line.replace("Quince jelly", "").strip() for line in crawl.diff(f"{shop.url}/product")}

    # Only the cookie that the release stored opens the cellar.
    cellar, already = sorted([*CELLAR, "/cellar/inbox"]), len(shop.targets)
    assert crawl.run().complete
    assert sorted(set(shop.targets[already:]) - {"/map.xml"}) == cellar[1:]
    assert column(crawl, "select url from pages where title = 'Cellar' order by 1") == [
        shop.url + path for path in cellar
    ]
    assert len(crawl.search("barrel")) == len(cellar)

    shop.week = 3
    cursor = max(change.cursor for change in crawl.changes_since())
    noisy = "select content_hash from pages where url like '%/noisy/%'"
    before = set(column(crawl, noisy))
    assert crawl.recrawl().complete
    assert len(set(column(crawl, noisy)) - before) == len(PAGES)
    assert [(change.url, change.change) for change in crawl.changes_since(cursor)] == [
        (f"{shop.url}/product", "changed")
    ]
    prices = "select data ->> 'price' from item_history where extractor = 'product' order by fetched_at"
    assert column(crawl, prices) == ["1", "2", "3"]
    assert crawl.verify().problems == []


def test_a_new_status_leaves_a_running_crawl_of_the_release_to_finish(release, serve, make_database, tmp_path):
    routes, go_on = tree(2), threading.Event()
    site = serve({"/5": lambda request: go_on.wait(120) and routes["/*"](request)} | routes)
    settings = QUICK | {"dsn": make_database("template0"), "parsers": 1, "timeout": 150}
    new = Cli(tmp_path, **settings)
    with closing(command_of(release, tmp_path, **settings)) as old:
        running = old.start("crawl", site.url)
        try:
            until(lambda: "/5" in site.targets)
            downloader = old.sql("select name from workers where stage = 'download'")[0]["name"]
            beside = subprocess.run([*new.command, "status", "--json"], capture_output=True, text=True, **new.options())
        finally:
            go_on.set()
        assert "Crawled 111 pages" in finished(running)
        # It answers if no upgrade is pending, and else names the worker that is in the way.
        assert downloader in beside.stderr if beside.returncode else json.loads(beside.stdout)["downloaders"], beside
        assert "Traceback" not in beside.stderr
        assert len(site.targets) == len(set(site.targets))
        old("verify")
    status = new.status()
    assert (status["pages"], status["complete"]) == (111, True)
    new("verify")
