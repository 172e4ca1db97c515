"""Typed fields, JSON and @follow in a crawl, and the view of each extractor."""

import json
from datetime import date, datetime
from decimal import Decimal

import pytest
from python_calamine import CalamineWorkbook

from ampelopsis import Crawl
from harness import column, outcomes
from mockweb import ok
from test_upgrades import later_build, role  # noqa: F401

INI = """
[extract:product]
each = li
@key = sku
sku = ::attr(id)
url as url = a
price as number = .price
added as date = time
in stock as boolean = .stock
sizes[] as integer = i

[extract:more]
@follow = button::attr(data-url)

[extract:stock]
match = /api/
each = $.results[*]
left as integer = $.left
@follow = $.next

[extract:offers]
"""
SHOP = """<html lang=de><base href=/shop/><button data-url="/api/stock?page=1"></button>
<script type=application/ld+json>{"@type": "Product", "name": "Vine", "offers": {"price": "9.50"}}</script>
<li id=a><a href=1>A</a><b class=price>1.299 €</b><time>5. März 2024</time><b class=stock>ja</b><i>38</i><i>40</i></li>
<li id=b><b class=price>auf Anfrage</b></li>"""
PAGES = 60


def test_from_a_shop_and_its_api_to_a_spreadsheet(serve, cli, watcher):
    def stock(n):
        onward = f"?page={n + 1}" if n < PAGES else "http://elsewhere.invalid/"
        return ok(json.dumps({"results": [{"left": n}], "next": onward}), "application/json")

    site = serve({"/": ok(SHOP)} | {f"/api/stock?page={n}": stock(n) for n in range(1, PAGES + 1)})
    cli.ini(INI)
    said = cli("crawl", "--strict", site.url).stderr
    assert f"1 value of price is null, such as 'auf Anfrage' on {site.url}/: it holds no number" in said
    assert [list(row.values()) for row in watcher.sql("select * from unread_values")] == [
        [f"{site.url}/", "product", 2, "price", "auf Anfrage", "it holds no number"]
    ]
    assert "price is null for 'auf Anfrage'" in cli("parse", "--try", site.url).stderr
    assert column(watcher, 'select "left" from items_stock order by 1') == list(range(1, PAGES + 1))
    assert column(watcher, "select reason from urls where host = 'elsewhere.invalid'") == ["off_scope"]
    assert watcher.sql("select name, price from items_offers") == [{"name": "Vine", "price": Decimal("9.5")}]

    cli("export", "-o", "products.xlsx", "items_product")
    with CalamineWorkbook.from_path(cli.folder / "products.xlsx") as book:
        heading, first, second = book.get_sheet_by_index(0).to_python()
    assert heading == ["url", "fetched_at", "sku", "url_2", "price", "added", "in stock", "sizes"]
    assert isinstance(first[1], datetime) and second[2:5] == ["b", "", ""]
    assert first[2:] == ["a", f"{site.url}/shop/1", 1299, date(2024, 3, 5), True, "[38, 40]"]


def test_json_that_was_passed_over_is_fetched_for_a_new_extractor(serve, crawled, open_crawl):
    site = serve({"/": ok("<a href=/a.json>A</a>"), "/a.json": ok('{"a": 1}', "application/json")})
    crawl = crawled(site.url, extract={"b": {"a": "a"}})
    assert outcomes(crawl, site)["/a.json"] == "skipped mime_type"
    open_crawl(extract={"a": {"a as integer": "$.a"}}).run()
    assert column(crawl, "select a from items_a") == [1]


def test_markup_that_cannot_be_read_costs_no_link(serve, crawled, caplog):
    site = serve({"/": ok(SHOP.replace('"9.50"', "").replace("/api/stock?page=1", "/more")), "/*": ok()})
    crawl = crawled(site.url, extract={"offers": {"@follow": "button::attr(data-url)"}, "typo": {"@folow": "a"}})
    assert "parse_error" in outcomes(crawl, site)["/"] and "/more" in site.targets
    assert "@folow is taken as the name of a field" in caplog.text


def test_any_name_is_only_a_name(serve, crawled, watcher):
    odd, long = "x\"'; drop table amp_item; -- %s {v} \\ $a", "é" * 40
    watcher.sql("create table items_mine as select 1 as mine")
    fields = dict.fromkeys(["url", "url_2", "fetched_at", "data", odd, long + "1", long + "2"], "b")
    crawl = crawled(serve({"/": ok("<b>1</b>")}).url, extract={odd: fields, "mine": {"b": "b"}, long: {"b": "b"}})
    (row,) = crawl.sql('select * from "items_' + odd.replace('"', '""') + '"')
    assert list(row) == ["url", "fetched_at", "url_3", "url_2", "fetched_at_2", "data", odd, "é" * 31, "é" * 30 + "_2"]
    assert list(row.values())[2:] == ["1"] * 7
    assert crawl.sql("select * from items_mine") == [{"mine": 1}]
    assert column(crawl, "select b from items_mine_2") == column(crawl, f"select b from items_{'é' * 28}") == ["1"]


@pytest.mark.usefixtures("role")
def test_a_view_follows_edits_upgrades_and_backups(serve, crawled, open_crawl, dsn, make_database, caplog):
    page = "<h1>2024-13-45</h1><b>2,50 €</b>"
    crawl = crawled(serve({"/": ok(page)}).url, extract={"p": {"title": "h1", "eur": "b"}})
    crawl.grant("visitor")
    crawl.sql("create view mine as select eur from items_p")
    open_crawl(extract={"p": {"title": "h1", "eur": "b", "a": "b"}}).apply_rules()
    assert "old_items_p" not in caplog.text

    edited = open_crawl(extract={"p": {"title as date": "h1", "eur as number": "b", "a[] as url": "b"}, "jsonld": {}})
    edited.apply_rules()
    assert "old_items_p" in caplog.text and column(crawl, "select eur from mine") == ["2,50 €"]
    assert crawl.sql("select title, eur, a from items_p") == [{"title": None, "eur": None, "a": None}]
    edited.reparse()
    assert column(crawl, "select eur from items_p") == [Decimal("2.5")]
    for view in "items_p", "items_jsonld":
        assert column(crawl, f"select has_table_privilege('visitor', '{view}', 'select')") == [True]

    crawl.backup("crawl.zip")
    with Crawl(dsn=make_database("template0")) as restored:
        restored.restore("crawl.zip")
        assert list(restored.sql("select * from items_p")[0]) == ["url", "fetched_at", "title", "eur", "a"]
    with later_build(), Crawl(dsn=dsn) as upgraded:
        assert column(upgraded, "select eur from items_p") == [Decimal("2.5")]
        upgraded.sql("drop view mine")
        upgraded.forget("extract")
        assert column(upgraded, "select viewname from pg_views where viewname ~ 'items_'") == []
