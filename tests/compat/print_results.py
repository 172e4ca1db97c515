"""A user's program, written against the first release. It prints, as JSON, what each call and command gave.

print_results.py SITE

It leaves out what may differ: times, sizes on disk, scores, Markdown and the wording of messages.
"""

import csv
import json
import re
import subprocess
import sys
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import urllib3

from ampelopsis import AmpelopsisError, Crawl, Frontier, Link, UsageError, simulate

SITE = sys.argv[1]
COMMAND = [sys.executable, "-m", "ampelopsis"]
VIEWS = "urls pages links broken_links fetches hosts items item_history changes parameters inbox duplicates workers"
# Of these only the presence counts.
VARYING = re.compile(
    r".*_at|at|due|duration_ms|stored_bytes|bytes_\w+|recompressed|cursor|score|snippet|detail|html|xml"
)


def plain(value):
    """As JSON data. An object becomes its public attributes, and a named tuple also its positions."""
    if isinstance(value, float | Decimal):
        return round(float(value), 4)
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, bytes):
        return value.decode("latin-1")
    if isinstance(value, date | timedelta | Path) or callable(value):
        return "callable" if callable(value) else type(value).__name__
    if isinstance(value, dict):
        return {str(key): "varies" if VARYING.fullmatch(str(key)) else plain(each) for key, each in value.items()}
    if hasattr(value, "_fields"):
        return plain(value._asdict()) | {"positions": dict(enumerate(value._fields))}
    if hasattr(value, "__iter__"):
        return [plain(each) for each in (sorted(value) if isinstance(value, set) else value)]
    names = [name for name in dir(value) if not name.startswith("_")]
    return plain({name: None if VARYING.fullmatch(name) else getattr(value, name) for name in names})


def by_url(things):
    return sorted(plain(things), key=lambda each: each["url"])


def raised(call, *arguments):
    try:
        call(*arguments)
    except AmpelopsisError as error:
        return {"is_usage_error": isinstance(error, UsageError)}


def parse(page):
    yield from page.links()
    if page.depth == 0:
        yield Link("/stock.json", priority=5, meta={"sku": 7})
    if page.content_type == "application/json":
        yield {"sku": page.meta["sku"], "left": page.json()["left"]}
    else:
        yield {"heading": page.html.findtext(".//h1")}


def policy(candidate, state):
    state["seen"] = state.get("seen", 0) + 1
    return "refused" not in candidate.url


def library():
    with Crawl(schema="library", parser=parse, url_policy=policy, extract="opengraph", paydirt_rx="/pear") as crawl:
        yield "seed", crawl.seed(SITE, priority=1)
        yield "run", crawl.run()
        yield "pages", by_url(crawl.pages())
        yield "links", next(page for page in crawl.pages() if page.depth == 0).links()
        yield "rank", crawl.rank()
        for view in VIEWS.split():
            keys = {"items": "1, 2", "item_history": "1, 2", "links": "1, 2", "broken_links": "1, 2"}.get(view, "1")
            yield view + " view", crawl.sql(f"select * from {view} order by {keys}")
        yield "sql", crawl.sql("select url from urls where state = %s", ["failed"])
        yield "dump", crawl.dump(f"{SITE}/moved")
        yield "why", [crawl.why(SITE + path) for path in ("/pear", "/private", "/missing", "/unheard-of")]
        yield "search", crawl.search("ripe pears", limit=3)
        yield "search()", crawl.sql("select * from search(words => 'pears', max_results => 1)")
        yield "pages_at()", crawl.sql("select * from pages_at(moment => now()) order by url")
        yield "changes_since()", crawl.sql("select * from changes_since(cursor => 0, max_rows => 99) order by url")
        yield "changes_since", by_url(crawl.changes_since(0))
        yield "try_parse", crawl.try_parse(f"{SITE}/apple")
        yield "simulate", sorted(crawl.simulate().sequence)
        yield "export", crawl.export("pages.warc.gz")
        yield "markdown", crawl.export("notes", format="markdown").count
        yield "retry", crawl.retry(statuses=[404])
        yield "enqueue()", len(crawl.sql("select enqueue(%s, priority => 5, expires => '1 day')", [f"{SITE}/extra"]))
        yield "recrawl", crawl.recrawl()
        yield "diff", crawl.diff(f"{SITE}/apple")
        yield "reparse", crawl.reparse(history=True)
        yield "purge", [crawl.purge(pattern="/extra", dry_run=True), crawl.purge(f"{SITE}/extra")]
        yield "forget", [crawl.forget("paydirt_rx"), crawl.forget("max_depth")]
        yield "compact", crawl.compact()
        yield "verify", crawl.verify()
        yield "errors", [raised(crawl.seed, "not a url"), raised(crawl.dump, f"{SITE}/missing")]
    with Crawl(schema="imported") as crawl:
        yield "import_warc", crawl.import_warc("pages.warc.gz")
    yield "simulate a graph", simulate({"/": ["/a", "/b"], "/a": ["/c"]}, url_blacklist_rx="/b")


def own_fetcher():
    with Frontier(schema="frontier", max_depth=1) as frontier:
        frontier.seed(f"{SITE}/apple", meta={"from": "me"})
        requests = []
        for request in frontier:
            requests.append(request)
            if request.depth:
                frontier.request_failed(request, "timeout", retry=False)
            else:
                response = urllib3.request("GET", request.url, retries=False, redirect=False)
                frontier.page_crawled(request, status=response.status, headers=response.headers, body=response.data)
        yield "requests", by_url(requests)
        yield "reported", frontier.crawl.sql("select url, state, reason from urls order by url")


def run(line):
    return subprocess.run([*COMMAND, *line.split()], capture_output=True, text=True, stdin=subprocess.DEVNULL)


def commands():
    for line in (f"crawl {SITE} --set max_depth=2 -o pages.jsonl", "export links -o links.csv", "crawl --set no=1"):
        yield line, run(line).returncode
    yield "jsonl", by_url(map(json.loads, Path("pages.jsonl").read_text().splitlines()))
    with open("links.csv", newline="") as file:
        yield "csv", sorted(csv.DictReader(file), key=lambda row: (row["source_url"], row["target_url"]))
    for line in ("status --json", f"why --json {SITE}/moved", "search pears --json --limit 1"):
        yield line, json.loads(run(line).stdout)
    yield "dump -H", run(f"dump -H {SITE}/pear").stdout
    yield "metrics", dict.fromkeys(re.findall(r"(?m)^# TYPE (.*)", run("metrics").stdout), True)


def console():
    with subprocess.Popen([*COMMAND, "console", "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            address, answers = process.stdout.readline().strip().rstrip("/"), {}
            tabs = [f"/page?url={SITE}/pear&tab={tab}" for tab in ("text", "links", "headers", "versions", "why")]
            for path in ("/", "/hosts", "/problems", "/search?q=pears", "/structure", *tabs, "/nowhere", "/sql"):
                response = urllib3.request("GET", address + path, redirect=False, timeout=60)
                subject = b"/missing" if path == "/problems" else b"Pear" if "pear" in path else b"<html"
                answers[path] = [response.status, response.headers["content-type"], subject in response.data]
            yield "console", answers
            form = {"csrf": re.search(r'name="csrf" value="([^"]+)', response.data.decode())[1]}
            response = urllib3.PoolManager().request_encode_body(
                "POST", f"{address}/do/pause", form, encode_multipart=False, redirect=False
            )
            with Crawl() as crawl:
                yield "paused", [response.status, crawl.sql("select paused from hosts")]
        finally:
            process.terminate()


if __name__ == "__main__":
    parts = (library, own_fetcher, commands, console)
    print(json.dumps({label: plain(result) for part in parts for label, result in part()}))
