"""The user's parser, extractors, reparse, assets, rank and search."""

import json
import random

import networkx
import pytest

from ampelopsis import Crawl, Link, UsageError
from harness import ROOT, column, outcomes
from mockweb import links, ok, redirect, reply, robots, urlset

SHOP = """
from ampelopsis import Link

def parse(page):
    yield from page.links()
    if page.url.endswith("/broken"):
        yield {"before": "the error"}
        raise KeyError("price")
    if name := page.html.findtext(".//h1"):
        yield Link("/api/stock", priority=5, meta={"sku": 7}, parser="stock")
        yield {"name": name, "odd": ["\\0", float("nan")]}

def stock(page):
    yield {"sku": page.meta["sku"], "left": page.json()["left"]}
"""


def items(crawl, view="items"):
    return [(row["extractor"], row["data"]) for row in crawl.sql(f"select * from {view} order by 2, 1, 4, position")]


@pytest.fixture
def shop(serve):
    routes = {
        "/": links("/vine", "/broken"),
        "/vine": ok("<h1>Vine</h1>"),
        "/broken": links("/beyond"),
        "/beyond": ok(),
    }
    return serve(routes | {"/api/stock": redirect("/api/v2"), "/api/v2": ok('{"left": 3}', "text/plain")})


def test_a_parser_yields_links_and_records_and_may_fail(shop, cli, watcher):
    (cli.folder / "shop.py").write_text(SHOP)
    assert (
        "Parsing failed on 1 page"
        in cli("crawl", "--set", "parser=shop.py:parse", "--strict", shop.url, status=1).stdout
    )
    assert items(watcher) == [
        ("parse", {"before": "the error"}),
        ("parse", {"name": "Vine", "odd": ["\ufffd", None]}),
        ("stock", {"sku": 7, "left": 3}),
    ]
    assert outcomes(watcher, shop)["/beyond"] == "fetched"
    assert column(watcher, "select kind from links where target_url = %s", shop.url + "/api/stock") == ["parser"]
    assert 'raise KeyError("price")' in cli("why", shop.url + "/broken").stdout
    assert "KeyError: 'price'" in cli("status").stdout
    assert cli.status()["parse_errors"] == 1

    assert "This crawl uses parser = shop.py:parse" in cli("parse", status=2).stderr
    (cli.folder / "shop.py").write_text(SHOP.replace('raise KeyError("price")', "pass"))
    cli("reparse", "--set", "parser=shop.py:parse", "--strict")
    assert len(items(watcher)) == 3
    assert (cli.status()["parse_errors"], watcher.verify().problems) == (0, [])


def test_a_parser_may_be_a_function(shop, crawled):
    def parse(page):
        return [Link("/vine"), {"title": page.html.findtext(".//h1")}]

    assert items(crawled(shop.url, parser=parse)) == [("parse", {"title": None}), ("parse", {"title": "Vine"})]


@pytest.mark.parametrize(
    ("source", "setting", "message"),
    [
        ("def parse(:", "shop.py:parse", "SyntaxError"),
        ("", "shop.py:parse", "no function parse"),
        ("", "gone.py:f", "not a file"),
    ],
)
def test_a_parser_that_cannot_load(shop, cli, source, setting, message):
    (cli.folder / "shop.py").write_text(source)
    assert message in cli("crawl", "--set", f"parser={setting}", shop.url, status=2).stderr
    assert shop.log == []


LIST = """<meta property="og:title" content=" Vines "><script type="application/ld+json">{"@graph": [{"@type": "Shop"}]}</script>
<script type="application/ld+json">{broken</script><h1>All</h1>
<li class=p data-id=1><a href=/a> Red <b>vine</b></a><i>x</i><i>y</i><span>3</span><li class=p data-id=2><a href=/b>White</a>"""
INI = """[extract:product]
match = /$
each = li.p
Name = a
link = a::attr(href)
id = ::attr(data-id)
tags[] = i
price = ./span/text()
heading = //h1
missing = .nothing
[extract:jsonld]
[extract:opengraph]
"""


def test_what_a_built_in_cannot_read_is_reported_and_stops_no_other(serve, crawled):
    markup = (
        '<script type=application/ld+json>{broken</script><meta property=og:price:amount content="5.50"><a href=/a>'
    )
    crawl = crawled(serve({"/": ok(markup), "/a": ok("A")}).url, extract="jsonld,offers")
    assert [(name, data["price"]) for name, data in items(crawl)] == [("offers", 5.5)]
    home, linked = crawl.sql("select reason, detail from urls where depth < 2 order by depth")
    assert home["detail"].startswith("[extract:jsonld]: a JSON-LD script cannot be read")
    assert (home["reason"], linked["reason"]) == ("parse_error", None)


def test_extractors_and_reparse(serve, cli, watcher):
    site = serve({"/": ok(LIST), "/a": ok("<li class=p><a>unmatched</a>")})
    cli.ini(INI)
    assert "no page has a match for missing" in cli("crawl", site.url).stderr
    shared = {"heading": "All", "missing": None}
    assert items(watcher) == [
        ("jsonld", {"@type": "Shop"}),
        ("opengraph", {"og:title": "Vines"}),
        ("product", {"Name": "Red vine", "link": "/a", "id": "1", "tags": ["x", "y"], "price": "3"} | shared),
        ("product", {"Name": "White", "link": "/b", "id": "2", "tags": [], "price": None} | shared),
    ]
    site.close()
    cli.ini("[extract:heading]\ntext = h1")
    assert json.loads(cli("parse", "--try", site.url).stdout.splitlines()[0])["data"] == {"text": "All"}
    assert len(items(watcher)) == 4
    assert list(watcher.rules().root.extract) == ["jsonld", "product", "opengraph"]
    for _ in range(2):
        cli("reparse")
        assert items(watcher) == [("heading", {"text": "All"})]
    assert column(watcher, "select count(*) from links") == column(watcher, "select count(*) from changes") == [2]
    assert watcher.verify().problems == []


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"a": "p["}, "a is not valid CSS"),
        ({"a": "//p["}, "XPath"),
        ({"match": "(", "a": "p"}, "match must"),
        ({}, "no field"),
    ],
)
def test_bad_extractors(open_crawl, section, message):
    with pytest.raises(UsageError, match=message):
        open_crawl(extract={"x": section})


def test_a_new_selector_yields_old_prices(serve, crawled, open_crawl):
    site = serve({"/": [ok("<b>10</b>"), ok("<b>12</b>"), ok("<b>12</b>")]})
    crawl = crawled(site.url)
    crawl.recrawl(), crawl.recrawl()
    assert open_crawl(extract={"price": {"eur": "b"}}).reparse(history=True) == 2
    assert items(crawl) == [("price", {"eur": "12"})]
    assert items(crawl, "item_history") == [("price", {"eur": "10"}), ("price", {"eur": "12"})]
    assert column(crawl, "select checked_at > fetched_at from item_history order by fetched_at") == [False, True]


def test_reparse_queues_what_it_now_finds(serve, crawled, open_crawl):
    site = serve({"/": ok("<img src=/a.png>")})
    crawl = crawled(site.url)
    open_crawl(assets=True).reparse()
    assert outcomes(crawl, site) == {"/": "fetched", "/a.png": "queued"}
    assert site.targets == ["/"]


def test_assets(serve, crawled, make_database):
    png = ok(b"\x89PNG", "image/png")
    css = '@namespace url(/no); @import "more.css"; /* url(/no) */ p { background: URL( "../bg\\2e png" ) }'
    other = serve(
        {"/robots.txt": robots("User-agent: *\nDisallow: /shut"), "/css/main.css": ok(css, "text/css"), "/bg.png": png}
    )
    other.routes |= {
        "/css/more.css": redirect("/more.css"),
        "/more.css": ok("@font-face { src: url(f.woff) }", "text/css"),
    }
    other.routes |= {"/f.woff": ok("x", "font/woff"), "/pixel": links("/no")}
    home = f"""<link rel=stylesheet href={other.url}/css/main.css><script src=/s.js></script><a href=/big.png><img src=/big.png></a>
        <img srcset="/a,1.png 1x,/b.png 2x" src={other.url}/shut><p style="background: url(/c.png)"><img src={other.url}/pixel>
        <img src="data:image/gif;base64,AA"><a href=/next>next</a>"""
    site = serve({"/": ok(home), "/s.js": ok("1", "text/javascript"), "/robots.txt": robots(""), "/*": png})
    crawl = crawled(site.url, assets=True, page_limit=1, allow_private=True)
    assert sorted(site.targets) == ["/", "/a,1.png", "/b.png", "/big.png", "/c.png", "/s.js"]
    assert sorted(other.targets) == ["/bg.png", "/css/main.css", "/css/more.css", "/f.woff", "/more.css", "/pixel"]
    assert column(crawl, "select url from pages where not is_asset") == [site.url + "/"]
    assert crawl.dump(site.url + "/big.png")[1] == b"\x89PNG"
    crawl.export("site.warc")
    with Crawl(dsn=make_database(), assets=True) as copy:
        copy.import_warc("site.warc")
        for query in (
            "select url, is_asset from pages where url !~ 'big' order by 1",
            "select * from links order by 1, 2, 4",
        ):
            assert copy.sql(query) == crawl.sql(query)


def test_an_asset_that_turns_out_to_be_a_page_is_read_as_one(serve, crawled):
    site = serve(
        {"/": ok("<object data=/both></object>"), "/both": links("/beyond"), "/later": links("/both"), "/beyond": ok()}
    )
    assert "/beyond" not in outcomes(crawled(site.url, assets=True), site)
    assert outcomes(crawled(site.url + "/later"), site)["/beyond"] == "fetched"


def test_rank_agrees_with_networkx(serve, crawled):
    rng = random.Random(1)
    edges = {n: rng.sample(range(60), rng.choice((0, 1, 3, 6))) for n in range(60)} | {0: [1, 2, 3]}
    routes = {
        f"/{n}": links(*(f"/to/{t}" if t % 3 else f"/{t}" for t in targets), "/404") for n, targets in edges.items()
    }
    site = serve(routes | {"/to/*": lambda request: redirect(request.target[3:])})
    crawl = crawled(site.url + "/to/0", paydirt_rx=r"/1\d$")
    graph = networkx.DiGraph(edges)
    graph = graph.subgraph(depths := networkx.shortest_path_length(graph, 0))
    wanted = {n for n in graph if 10 <= n < 20}
    assert crawl.rank() == (len(graph), graph.size(), len(wanted))
    rows = {int(row["url"].rpartition("/")[2]): row for row in crawl.sql("select * from pages")}
    assert {n: row["rank"] for n, row in rows.items()} == pytest.approx(
        networkx.pagerank(graph, tol=1e-12, max_iter=500)
    )
    assert {n: row["click_depth"] for n, row in rows.items()} == depths
    distances = networkx.multi_source_dijkstra_path_length(graph.reverse(), wanted)
    assert {n: row["paydirt_distance"] for n, row in rows.items()} == {n: distances.get(n) for n in graph}


def test_search(serve, crawled, cli):
    routes = {"/": links("/title", "/passing", "/de"), "/de": ok("<html lang=de-AT><p>Die Häuser")}
    routes |= {"/title": ok("<title>Pruning vines</title><p>How to prune a vine.")}
    site = serve(routes | {"/passing": [ok("<p>Vines grow. Roses need pruning."), ok("<p>Tulips")]})
    crawl = crawled(site.url)
    assert column(crawl, "select count(*) from amp_search") == [0]

    def found(words):
        return [hit["url"].removeprefix(site.url) for hit in crawl.search(words)]

    assert (found("pruned vine"), found("Haus"), found("vine -roses"), found("'); --")) == (
        ["/title", "/passing"],
        ["/de"],
        ["/title"],
        [],
    )
    assert "«prune»" in cli("search", "pruning").stdout
    crawl.recrawl()
    assert column(crawl, "select url from search('tulip')") == [site.url + "/passing"]
    assert found("roses") == []
    assert "Ranked 4 pages over 3 links" in cli("rank").stdout


EXPECTED = {
    "broken_links": "/gone",
    "redirect_chains": "/hop1",
    "missing_titles": "/untitled",
    "repeated_titles": "Twin",
    "sitemap_only": "/orphan",
    "deepest": "/untitled",
    "most_linked": "/a",
}


def test_audit_queries(serve, crawled):
    site = serve(
        {"/": ok("<title>Home</title><a href=/a></a><a href=/gone></a><a href=/hop1></a>"), "/gone": reply("410 Gone")}
    )
    site.routes |= {
        "/hop1": redirect("/hop2"),
        "/hop2": redirect("/b"),
        "/untitled": links("/a"),
        "/orphan": ok("<title>O</title>"),
    }
    site.routes |= dict.fromkeys(("/a", "/b"), ok("<title>Twin</title><a href=/a></a><a href=/untitled></a>"))
    site.routes |= {"/robots.txt": robots("Sitemap: /map.xml"), "/map.xml": ok(urlset("/orphan", "/a"), "text/xml")}
    crawl = crawled(site.url)
    first = {path.stem: column(crawl, path.read_text()) for path in (ROOT / "sql/examples").glob("*.sql")}
    first = {name: [value.removeprefix(site.url) for value in values] for name, values in first.items()}
    assert sorted(first.pop("slowest")) == ["/", "/a", "/b", "/orphan", "/untitled"]
    assert {name: values[0] for name, values in first.items()} == EXPECTED
    assert first["sitemap_only"] == ["/orphan"]


def test_a_crawl_does_not_load_lxml(shop, cli, watcher):
    (cli.folder / "shadow").mkdir()
    (cli.folder / "shadow/lxml.py").write_text("raise RuntimeError('lxml was imported')")
    environment = cli.options()["env"]
    path = [str(cli.folder / "shadow"), *filter(None, [environment.get("PYTHONPATH")])]
    cli("crawl", "--strict", "--set", "assets=true", shop.url, env=environment | {"PYTHONPATH": ":".join(path)})
    assert cli("sql", "select text from pages where url like '%/vine'").stdout.count("Vine") == 1
