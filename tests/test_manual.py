"""Every sh, python, sql and ini example in the manual is run, and must give the result that RESULTS has for it."""

import gzip
import json
import re
import sys
from pathlib import Path

import pytest

from ampelopsis.config import Config
from harness import ROOT
from mockweb import ok
from shop import Shop, Webhook

PAGES = [ROOT / "README.md", *sorted((ROOT / "doc").glob("*.md"))]
EXAMPLES = [
    pytest.param(page.stem, language, code, id=f"{page.stem}-{language}-{n}")
    for page in PAGES
    if page.stem != "watch"  # Its examples build on each other, so one test follows them all.
    for n, (language, code) in enumerate(re.findall(r"```(sh|python|sql|ini)\n(.*?)```", page.read_text(), re.DOTALL))
]


class Shows:
    """Text that an example must print or write to a file, with runs of spaces as one and times as TIME.

    An ini example shows its settings as JSON. `after` is a command to run next, for an example that prints too little.
    """

    def __init__(self, *texts, after=(), status=0):
        self.texts, self.after, self.status = texts, after, status


HOME, SHOP, ABOUT, MISSING = (f"http://example.org/{path}" for path in ("", "shop/", "some/page", "missing"))
BROKEN_CSV = f"source_url,target_url,anchor,status,reason\n{HOME},{MISSING},Old offer,404,http_error"

# By the page, and by words that only one of its examples has.
RESULTS = {
    ("README", "./run why"): Shows(
        f"{HOME} Example shop\n", f"{HOME} {MISSING} Old offer 404 http_error", f"{ABOUT}\nfetched, with HTTP 200"
    ),
    ("README", "corpus/"): Shows("3 files written", "# Kettles\nFrom $25", f"1. Products\n{SHOP}\n«Kettle» $30"),
    ("README", "./run audit"): Shows("Checked 3 pages", MISSING, "Wrote report.html.", status=1),
    ("README", "item_changes"): Shows("1 changed, 0 new, 0 gone.", f"{HOME} price 25 19"),
    ("README", "crawl.stream()"): Shows(f"{HOME} Kettles\n", f"{SHOP} None", f"{ABOUT} None"),
    ("audit", "from findings"): Shows(
        "Checked 3 pages",
        f"{HOME} {MISSING} link “Old offer”: HTTP 404 Not Found",
        f"{MISSING},404,http_error,1,{HOME}",
    ),
    ("audit", "--update-accept"): Shows(
        "Updated accepted.txt: ", "0 errors, 0 warnings, 0 notices, and ", "Wrote junit.xml."
    ),
    ("audit", "[check:"): Shows('"short_title": {"query": "select url', '"severity": "notice"'),
    ("commands", "wait"): Shows("Added 1 seed.", "The crawl is complete, with 3 pages.\n" * 2),
    ("corpus", "store.db"): Shows(f"new {HOME} 2", f"new {ABOUT} 1"),
    ("corpus", "corpus/"): Shows("3 files written", "1 file written, 0 removed", "# Kettles\nFrom $19"),
    ("crawling", "seeds.csv"): Shows('"queued": 0, "fetched": 3, "failed": 1', '"complete": true'),
    ("database", "db start"): Shows("postgresql://ampelopsis@/postgres?host=", "The server is stopped."),
    ("database", "schema = shops"): Shows(
        '"schema": "shops"', '"dsn": "postgresql://crawler:secret@db.example.org/crawls"'
    ),
    ("export", "pages.jsonl"): Shows(
        f'{{"url": "{SHOP}", "host": "example.org", "status": 200',
        BROKEN_CSV,
        f"{HOME},Example shop\n",
        "# Kettles\nFrom $25",
        f"WARC-Target-URI: {ABOUT}",
        "Imported 4 responses. The crawl has 3 pages.",
    ),
    ("export", "--temporary"): Shows("\n# Kettles\nFrom $25", '"headings": ["Kettles"]'),
    ("export", "assets=true"): Shows("Exported 5 responses", f"WARC-Target-URI: {HOME}logo.png"),
    ("extract", "[extract:jsonld]"): Shows('"each": "li.product"', '"price as number": ".price"', '"jsonld": {}'),
    ("extract", "[extract:stock]"): Shows('"each": "$.results[*]"', '"@follow": "$.next"'),
    ("frontier", "ten_tags"): Shows("\n3\n"),
    ("frontier", "enqueue"): Shows("failed 2 http_error", after=("crawl",)),
    ("frontier", "--compare"): Shows(
        "It would request 4 URLs and skip 0.", "\nnovelty 4 ", f"- {ABOUT} (filtered)", "this drops 1, admits 0."
    ),
    ("frontier", "found.sequence"): Shows("['/', '/a', '/c'] {'/b': 'filtered'}"),
    ("frontier", "urllib3"): Shows("\n3\n"),
    ("history", "diff"): Shows(
        "1 changed, 0 new, 0 gone.",
        f"{HOME} changed TIME",
        "-From $25, behind any link.\n+From $19, behind any link.",
        '<span class="price">$19</span>',
    ),
    ("history", "changes_since"): Shows(f"{HOME} new TIME", f"{SHOP} new TIME", f"{ABOUT} new TIME"),
    ("history", "ignore_changes"): Shows(r"time, .views\n//p[starts-with("),
    ("login", "login_url"): Shows('"login_user": "ann@example.org", "login_password": "correct horse"'),
    ("machines", "prague"): Shows('"instance": "prague"', '"shop.example.org": {"instance": "tokyo"}'),
    ("machines", "compact"): Shows("Recompressed 3 bodies", "Checked 3 bodies: all match their hashes"),
    ("machines", "db backup"): Shows(
        "Restored 3 pages", f"{SHOP} Products", after=("sql", "--set", "schema=copy", "select url, title from pages")
    ),
    ("parsers", "reparse"): Shows(
        '{"extractor": "opengraph", "data": {"og:title": "The shop"}}',
        "Parsed 3 stored versions again.\nrecords 1 opengraph",
    ),
    ("python", "status.failed"): Shows(f"3 pages, 1 failed\n{MISSING} http_error"),
    ("python", "to_arrow"): Shows("{'name': 'Kettle', 'price': 30}", f"[{{'url': '{SHOP}', 'name': 'Kettle'}}]"),
    ("python", "asyncio"): Shows("3 pages"),
    ("python", "scrape"): Shows("# Kettles\nFrom $25"),
    ("search", "search link"): Shows(
        f"1. Example shop\n{HOME}\nKettles From $25, behind any «link».",
        f"1. Products\n{SHOP}\n«Kettle» $30",
        f"{HOME} Example shop 0.",
    ),
    ("settings", "X-Team"): Shows('"delay": 1.0', '"delay": 0.1', '["X-Team: audit", "Accept-Language: en"]'),
    ("settings", "--unset"): Shows("Crawled 3 pages", "delay is now 2", "max_depth is now unset (was 1)."),
    ("views", "source_url"): Shows(f"{ABOUT} Home", "failed http_error 1", "fetched 3", f"{ABOUT} demo/1.0"),
}


def front_page(price):
    product = {"@type": "Product", "name": "Kettle", "offers": {"@type": "Offer", "price": price.lstrip("$")}}
    return ok(
        f"""<title>Example shop</title><meta property="og:title" content="The shop"><img src="/logo.png">
        <script type="application/ld+json">{json.dumps(product)}</script>
        <h1>Kettles</h1><p>From <span class="price">{price}</span>, behind any link.</p>
        <p><a href="/shop/">Shop</a> <a href="/some/page">About</a> <a href="/missing">Old offer</a></p>"""
    )


@pytest.fixture
def site(serve):
    """Stands in for example.org: three pages, an image and a broken link. The front page's price falls once."""
    product = '<li class="product"><h2><a href="/shop/">Kettle</a></h2><span class="price" itemprop="price" content="30">$30</span><i class="tag">steel</i>'
    return serve(
        {
            "/": [front_page("$25"), front_page("$19")],
            "/shop/": ok(f"<title>Products</title><ul>{product}</ul>"),
            "/some/page": ok('<p>A small firm.<a href="/">Home</a>', "text/html", "Server: demo/1.0"),
            "/logo.png": ok(b"\x89PNG", "image/png"),
        }
    )


def written_files():
    for path in sorted(Path().rglob("*")):
        if path.suffix in (".csv", ".jsonl", ".md", ".gz"):
            data = path.read_bytes()
            yield (gzip.decompress(data) if path.suffix == ".gz" else data).decode(errors="replace")


def tidied(text):
    text = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:[\d.:+-]+", "TIME", text)
    return "\n" + "".join(" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip())


def run(cli, language, code, status=0):
    if language == "sql":
        return cli("sql", code)
    command = cli.command
    script = re.sub(r"\./run|ampelopsis(?= )", " ".join(command), code)
    cli.command = ["sh", "-ec", script] if language == "sh" else [sys.executable, "-c", code]
    try:
        return cli(status=status)
    finally:
        cli.command = command


@pytest.mark.parametrize(("page", "language", "code"), EXAMPLES)
def test_an_example_gives_its_result(request, embedded_cli, page, language, code):
    cli = embedded_cli
    found = [shows for (name, words), shows in RESULTS.items() if name == page and words in code]
    assert len(found) == 1, "Give this example one entry in RESULTS."
    (shows,) = found
    if language == "ini":
        cli.ini(code)
        shown = json.dumps(Config.load().values)
    else:
        site = request.getfixturevalue("site")
        if "db start" not in code:
            cli.settings["dsn"] = request.getfixturevalue("dsn")
        if language == "sql" or "content_changes_since" in code:
            request.getfixturevalue("crawled")(site.url, extract={"product": {"price": ".price"}})
        code = code.replace("https://example.org", site.url).replace("example.org", site.host)
        done = [run(cli, language, code, shows.status)]
        done += [cli(*shows.after)] if shows.after else []
        printed = [text for each in done for text in (each.stdout, each.stderr)]
        shown = tidied("\n".join([*printed, *written_files()])).replace(site.host, "example.org")
    assert [text for text in shows.texts if text not in shown] == [], shown


def test_every_result_belongs_to_one_example():
    examples = [example.values for example in EXAMPLES]
    uses = {key: sum(page == key[0] and key[1] in code for page, _, code in examples) for key in RESULTS}
    assert {key: count for key, count in uses.items() if count != 1} == {}


def test_the_watch_leads_from_an_address_to_a_message(cli, serve, watcher):
    shop, hook = serve({}, kind=Shop), serve({}, kind=Webhook)
    text = (
        (ROOT / "doc/watch.md").read_text().replace("https://example.org", shop.url).replace("example.org", shop.host)
    )
    blocks = re.findall(r"```(\w+)\n(.*?)```", re.sub(r"mailtos://\S+", hook.notify, text), re.DOTALL)
    assert [language for language, _ in blocks] == ["ini", "sh", "cron", "message", "ini", "cron"]
    ini, steps, recrawl, message, quiet, alert = (code for _, code in blocks)

    def cron(line):
        run(cli, "sh", line.split(maxsplit=5)[5].replace("~/shop", "."))

    cli.ini(ini + quiet)
    assert f"{shop.url}/p/kettle Kettle 25\n" in tidied(run(cli, "sh", steps).stdout)
    assert hook.news() == ["Test of the alert cheaper: 0 rows\nIts query gives no rows now."]
    shop.prices["kettle"] = 19
    cron(recrawl)
    assert hook.news() == [message.strip().replace("\n\n", "\n", 1)]
    assert len(watcher.sql("select * from item_changes")) == 1
    watcher.sql("update amp_fetch set fetched_at = fetched_at - interval '25 hours'")
    cron(alert)
    assert [each.partition(": 2")[0] for each in hook.news()] == ["Alert quiet: 1 new row\nlast_price_seen"]
