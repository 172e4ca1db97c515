"""How records change, move, come and go; and what is no change."""

import json
from pathlib import Path

from harness import column, until
from mockweb import ok, reply

PRODUCTS = {"each": "li", "@key": "sku", "sku": "i", "price": "b"}


class Shop:
    """Pages that list products as "sku=price", and that a test may change."""

    def __init__(self, serve, **pages):
        self.pages, self._cursor = pages, 0
        self.site = serve({"/robots.txt": reply("404 Not Found"), "/*": self._page})

    def _page(self, request):
        if request.target == "/":
            return ok("".join(f"<a href=/{name}></a>" for name in self.pages if "/" not in name))
        page = self.pages.get(request.target[1:], 404)
        if isinstance(page, int):
            return reply(f"{page} No")
        rows = (each.split("=") for each in page.split())
        return ok(page if "<" in page else "<ul>" + "".join(f"<li><i>{k}</i> <b>{v}</b>" for k, v in rows))

    def news(self, crawl):
        rows = crawl.sql("select * from item_changes where cursor > %s order by cursor", [self._cursor])
        self._cursor = rows[-1]["cursor"] if rows else self._cursor
        return sorted(
            (row["key"] or str(row["position"]), row["url"].rpartition("/")[2], row["change"])
            + ((row["old"], row["new"]) if row["field"] else ())
            for row in rows
        )

    def after(self, crawl, **pages):
        """The changes that a recrawl finds, once these pages are changed."""
        self.pages |= pages
        crawl.recrawl()
        return self.news(crawl)


def test_keyed_records_change_move_come_and_go(serve, crawled):
    shop = Shop(serve, p1="a=1 b=2 c=3", p2="d=4 e=5", p3="f=6 f=7")
    twin = Shop(serve, p1="a=100 z=100")
    crawl = crawled(shop.site.url, twin.site.url, extract={"product": PRODUCTS}, max_retries=0, keep_history=0)
    assert shop.news(crawl) == []

    assert shop.after(crawl, p1="z=9 a=0 e=4", p2="b=2 d=4", p3="f=7 f=6") == [
        ("a", "p1", "changed", "1", "0"),
        ("c", "p1", "gone"),
        ("e", "p1", "changed", "5", "4"),
        ("z", "p1", "new"),
    ]
    assert crawl.sql("select field, old, new from item_changes where key in ('c', 'z') order by key") == [
        {"field": None, "old": {"sku": "c", "price": "3"}, "new": None},
        {"field": None, "old": None, "new": {"sku": "z", "price": "9"}},
    ]
    # While a page fails, nobody knows whether a and e have moved there; b has moved from there.
    assert shop.after(crawl, p1="z=9 b=1", p2=500) == [("b", "p1", "changed", "2", "1")]
    assert shop.after(crawl, p2="d=4 a=0") == [("e", "p1", "gone")]
    # A record on two pages is one record.
    assert shop.after(crawl, p3="f=7 f=6 d=4", p4="y=1", p5="y=1 z=9")[0][::2] == ("y", "new")
    assert [each[2:] for each in shop.after(crawl, p2="d=3 a=0", p3="f=7 f=6 d=3")] == [("changed", "4", "3")]
    assert shop.after(crawl, p2=404, p4=404, p3="f=7 f=5 d=3") == [
        ("a", "p2", "gone"),
        ("f", "p3", "changed", "6", "5"),
    ]
    assert shop.after(crawl, p2="a=0 d=3") == [("a", "p2", "new")]

    # It is pushed to a new page, which fails at first.
    assert shop.after(crawl, p2="<li><i>d</i> <b>3</b></li><a href=/p2/next></a>", **{"p2/next": 500}) == []
    assert shop.after(crawl, **{"p2/next": "a=0"}) == []

    crawl.purge(hosts=[shop.site.host])
    assert column(crawl, "select count(*) from amp_item_change") == [0]


def test_a_record_that_is_back_is_compared_with_what_it_was(serve, crawled, open_crawl):
    shop = Shop(serve, p1="a=1 b=2", p2="c=3", p3="d=4")
    extract = {"product": PRODUCTS, "unkeyed": {"match": "p2", "price": "b"}}
    crawl = crawled(shop.site.url, extract=extract)
    assert {row[2] for row in shop.after(crawl, p1="<p>Back soon", p2=404, p3=404)} == {"gone"}
    assert shop.after(crawl, p1="a=0 b=2", p2="c=1") == [
        *(("1", "p2", "changed", "3", "1"), ("1", "p2", "new")),
        *(("a", "p1", "changed", "1", "0"), ("a", "p1", "new")),
        ("b", "p1", "new"),
        *(("c", "p2", "changed", "3", "1"), ("c", "p2", "new")),
    ]
    edited = open_crawl(extract=extract | {"product": PRODUCTS | {"price": "."}})
    assert shop.after(edited, p3="d=4") == [("d", "p3", "new")]


def test_editing_an_extractor_is_no_change(serve, crawled, open_crawl):
    shop = Shop(serve, p1="a=1 b=2", p2="c=3 d=4", p3="e=5")
    crawl = crawled(shop.site.url, extract={"product": {"each": "li", "price": "b"}})
    assert shop.after(crawl, p3="e=6 f=7") == [("1", "p3", "changed", "5", "6"), ("2", "p3", "new")]

    crawl = open_crawl(extract={"product": PRODUCTS | {"all": "."}, "other": {"first": "ul::attr(id)", "n": "ul"}})
    shop.pages["p3"] = "<ul><li><i>e</i> <b>6</b><li><i>f</i> <b>7</b></ul><!-- later -->"
    cursor = max(each.cursor for each in crawl.changes_since())
    assert shop.after(crawl) == list(crawl.changes_since(cursor)) == []
    assert [line for line in crawl.diff(shop.site.url + "/p3") if line.startswith("-product")] == [
        '-product: {"all": "e 5", "price": "5", "sku": "e"}'
    ]
    crawl = open_crawl(extract={"product": PRODUCTS})
    assert shop.after(crawl, p1="a=1", p2="b=1 c=3 d=4") == [("b", "p2", "changed", "2", "1")]
    crawl.reparse(history=True)
    assert shop.news(crawl) == []

    # The shop is redesigned, and the selectors are mended before the next recrawl.
    crawl = open_crawl(extract={"product": PRODUCTS | {"each": "p", "price": "u"}})
    assert shop.after(crawl, p3="<p><i>e</i><u>6</u><p><i>f</i><u>5</u>") == [("f", "p3", "changed", "7", "5")]


def test_editing_a_module_that_the_parser_imports_is_no_change(serve, crawled):
    Path("tax").mkdir()
    Path("tax/gross.py").write_text("from .rates import RATE\ndef gross(net): return int(net) * RATE")
    Path("tax/rates.py").write_text("RATE = 2")
    Path("prices.py").write_text(
        "from tax import gross\ndef parse(page):\n  yield from page.links()\n"
        "  yield from ({'price': gross.gross(net)} for net in page.css('b::text').getall())"
    )
    shop = Shop(serve, p1="a=1 b=2")
    crawl = crawled(shop.site.url, parser="prices.py:parse")
    Path("tax/rates.py").write_text("RATE = 10")
    assert shop.after(crawl, p1="a=1 b=3") == [("2", "p1", "changed", 20, 30)]


def test_versions_that_are_parsed_out_of_order_give_each_change_once(serve, crawled):
    shop = Shop(serve, p1="a=1 b=2", p2="c=3 d=4", p3="e=5")
    crawl = crawled(shop.site.url, extract={"product": PRODUCTS})
    shop.pages |= {"p1": "a=0", "p2": "b=2 c=3 d=4", "p3": "<li><i>e</i> <b>5</b>"}
    for _ in range(2):
        crawl.queue_again()
        crawl.run(stages=["download"], single_action=True)
    # Jobs with two strikes are parsed one at a time, and these go last.
    crawl.sql("update amp_job set id = default where 2 = any (attempts) and 3 <> all (attempts)")
    crawl.sql("update amp_job set strikes = 2")
    crawl.run()
    assert shop.news(crawl) == [("a", "p1", "changed", "1", "0")]
    assert column(crawl, "select distinct url from changes where change = 'changed' order by 1") == [
        shop.site.url + "/p1",
        shop.site.url + "/p2",
    ]


def prices(page):
    for text in page.html.xpath("//b/text()"):
        yield {"price": None if text == "ask" else int(text)}
    yield from page.links()


def test_a_page_that_cannot_be_parsed_loses_nothing_and_a_missing_value_is_not_less(serve, crawled):
    shop = Shop(serve, p1="a=10 b=20")
    crawl = crawled(shop.site.url, parser=prices)
    assert shop.after(crawl, p1="a=oops b=20") == []
    assert shop.after(crawl, p1="a=9 b=ask") == [("1", "p1", "changed", 10, 9), ("2", "p1", "changed", 20, None)]
    assert column(crawl, "select new from item_changes where field = 'price' and new < old") == [9]


def test_a_record_that_moves_between_revisits_is_not_gone(serve, cli, watcher):
    shop = Shop(serve, p1="a=1 b=2 c=3", p2="d=4 e=5")
    cli.ini("[root]\nrevisit_after = 1d\n[extract:product]\n" + "\n".join(map(" = ".join, PRODUCTS.items())))
    cli("crawl", shop.site.url)
    shop.pages |= {"p1": "a=1 z=0", "p2": "b=1 d=4 e=5"}
    cli.start("crawl", "--follow")
    revisit = "update amp_revisit set due_at = now() where url_id = (select id from amp_url where url = %s)"
    watcher.sql(revisit, [shop.site.url + "/p1"])
    assert until(lambda: shop.news(watcher)) == [("z", "p1", "new")]
    watcher.sql(revisit, [shop.site.url + "/p2"])
    assert until(lambda: shop.news(watcher)) == [("b", "p2", "changed", "2", "1"), ("c", "p1", "gone")]


def test_ignore_changes(serve, crawled, open_crawl):
    def page(tick, text):
        return f"<title>{tick}</title><p>Größe <time>{tick}</time> {text}" + f"<p class=views>{tick} views" * (tick % 2)

    shop = Shop(serve, p=page(1, "old"))
    crawl = crawled(shop.site.url)

    def changes(crawl, *version):
        shop.after(crawl, p=page(*version))
        return column(crawl, "select count(*) from changes where change = 'changed'")[0]

    crawl = open_crawl(ignore_changes="time, title\n//p[@class='views']")
    assert [changes(crawl, 2, "old"), changes(crawl, 3, "old"), changes(crawl, 4, "new")] == [0, 0, 1]
    assert column(crawl, "select text from pages where url like '%%/p'") == ["Größe 4 new"]
    assert crawl.diff(shop.site.url + "/p")[3:] == ["-Größe old", "+Größe new"]
    assert changes(open_crawl(ignore_changes="title"), 4, "new<!-- -->") == 1


def test_offers_are_known_by_sku_or_name_or_as_their_pages_only_one(serve, crawled):
    def sells(*products):
        found = [{"name": name, "sku": sku, "offers": {"price": price}} for name, sku, price in products]
        return f"<script type=application/ld+json>{json.dumps(found)}</script>"

    shop = Shop(serve, p1=sells(("A", "a", 1), ("B", None, 2), ("C", None, 3)), p2=sells(("D", None, 4)))
    crawl = crawled(shop.site.url, extract="offers")
    shop.pages |= {"p1": sells(("C", None, 3), ("A", "a", 0.5), ("B", None, 1)), "p2": sells(("D, on sale", None, 2))}
    crawl.recrawl()
    rows = crawl.sql("select key, field, old, new from item_changes order by field desc, old")
    assert [tuple(row.values()) for row in rows] == [
        ("a", "price", 1, 0.5),
        ("B", "price", 2, 1),
        (None, "price", 4, 2),
        (None, "name", "D", "D, on sale"),
    ]


def test_a_record_in_broken_markup_is_not_gone(serve, crawled):
    def sells(sku, price, flaw=""):
        return f"<script type=application/ld+json>{flaw}{json.dumps({'sku': sku, 'offers': {'price': price}})}</script>"

    def pages(price, flaw=""):
        return {"keyed": sells("a", price, flaw), "lone": sells(None, price, flaw), "twin": sells(None, 50, flaw)}

    always = sells("x", 1, "{")
    shop = Shop(serve, **pages(9), habit=always + sells("b", 9) + sells("c", 9))
    crawl = crawled(shop.site.url, extract="offers")
    assert shop.after(crawl, **pages(9, "{"), habit=always + sells("b", 8)) == [("b", "habit", "changed", 9, 8)]
    assert shop.after(crawl, **pages(7) | {"twin": "<p>Sold"}) == [
        ("1", "lone", "changed", 9, 7),
        ("1", "twin", "gone"),
        ("a", "keyed", "changed", 9, 7),
    ]
    crawl.sql("update amp_sighting set seen_at = seen_at - interval '8 days'")
    assert shop.after(crawl) == [("c", "habit", "gone")]
