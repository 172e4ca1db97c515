"""Exports as other programs read them, and imports of what other programs write."""

import csv
import gzip
import json
import subprocess
import sys
import tomllib
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow.parquet
import pytest
from warcio.archiveiterator import ArchiveIterator

from ampelopsis import AmpelopsisError, Crawl, UsageError
from ampelopsis.config import extras
from ampelopsis.export.markdown_paths import path_for
from ampelopsis.readers.markdown.page import convert
from harness import ROOT, column, outcomes, program
from mockweb import links, ok, raw, redirect, reply, robots, tree, urlset

PAGES = "select url, status, content_hash, title, text, fetched_at, depth from pages order by url"
LINKS = "select * from links order by 1, 2, 4"


def chunked(body, *headers):
    data = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (body[:9], body[9:], b""))
    return raw("200 OK", "Content-Type: text/html", "Transfer-Encoding: chunked", *headers, body=data)


@pytest.fixture
def site(serve):
    site = serve(
        {
            "/": links("/zipped", "/chunked", "/moved", "/missing", "/latin", "/sum", "/data.json"),
            "/zipped": chunked(gzip.compress(b"<title>Zipped</title><a href=/>home</a>"), "Content-Encoding: gzip"),
            "/chunked": chunked(b"<title>Chunked</title><p>In parts"),
            "/moved": redirect("/target", "301 Moved Permanently"),
            "/target": ok("<title>Target</title>"),
            "/latin": ok("<title>Café</title>".encode("latin-1"), "text/html; charset=iso-8859-1"),
            "/sum": ok("<title>=1+1</title>"),
            "/data.json": ok("{}", "application/json"),
        }
    )
    site.routes["/robots.txt"] = robots(f"Sitemap: {site.url}/map.txt")
    site.routes["/map.txt"] = ok(f"{site.url}/sum", "text/plain")
    return site


@pytest.fixture
def other(make_database):
    with Crawl(dsn=make_database()) as crawl:
        yield crawl


def record(url, block, day=1, kind="response", *fields):
    lines = ["WARC/1.0", f"WARC-Type: {kind}", f"WARC-Target-URI: {url}", f"WARC-Date: 2020-01-{day:02}T00:00:00Z"]
    return "\r\n".join([*lines, *fields, f"Content-Length: {len(block)}", "", ""]).encode() + block + b"\r\n\r\n"


def archive(*records, name="made.warc"):
    Path(name).write_bytes(b"".join(records))
    return name


def check(path):
    for tool in (["warcio", "check"], ["fastwarc", "check", "-p"]):
        done = subprocess.run([Path(sys.executable).with_name(tool[0]), *tool[1:], path], capture_output=True)
        assert done.returncode == 0, done


def test_rows_in_each_format(site, cli, watcher):
    cli.settings["basic_auth"] = "me:hunter2"
    crawled = cli("crawl", site.url, "-o", "-")
    pages = {row["url"]: row for row in map(json.loads, crawled.stdout.splitlines())}
    assert "Exported 6 rows" in crawled.stderr
    assert pages[site.url + "/latin"]["title"] == "Café"

    cli("export", "-o", "pages.csv")
    with open("pages.csv", newline="") as file:
        assert {row["url"]: row["title"] for row in csv.DictReader(file)}[site.url + "/sum"] == "'=1+1"
    watcher.export("broken.jsonl.gz", "broken_links")
    assert json.loads(gzip.decompress(Path("broken.jsonl.gz").read_bytes()))["status"] == 404

    cli("export", "-o", "pages.parquet")
    found = duckdb.sql("select url, title, size, headers->>'content-type' from 'pages.parquet'").fetchall()
    assert {row[0]: row[1:] for row in found} == {
        url: (row["title"], row["size"], row["headers"]["content-type"]) for url, row in pages.items()
    }
    archived = cli("export", "-o", "-", "--format", "warc", text=False).stdout
    assert archived.startswith(b"WARC/1.1\r\n")
    assert [secret for secret in (b"hunter2", b"bWU6aHVudGVyMg") if secret in archived] == []


def test_parquet_types_and_row_groups(watcher):
    watcher.export(
        "types.parquet",
        query="""select 1::int2 a, 2::int8 a, 1.50::numeric(5, 2) exact, 1 / 4.0 ratio, true yes, null::int nothing,
                 '2020-01-01 01:00+01'::timestamptz at, '\\x00ff'::bytea data, array['x', null] list, '::1'::inet ip""",
    )
    table = pyarrow.parquet.read_table("types.parquet")
    assert [str(kind) for kind in table.schema.types[:6]] == [
        *("int16", "int64", "decimal128(5, 2)", "double", "bool", "int32")
    ]
    assert list(table.to_pylist()[0].values()) == [
        *(1, 2, Decimal("1.50"), 0.25, True, None, datetime(2020, 1, 1, tzinfo=UTC), b"\0\xff", ["x", None], "::1")
    ]
    watcher.export("empty.parquet")
    assert duckdb.sql("select count(url) from 'empty.parquet'").fetchall() == [(0,)]
    watcher.export("wide.parquet", query="select repeat('x', 1000000) from generate_series(1, 40)")
    assert pyarrow.parquet.read_metadata("wide.parquet").num_row_groups == 2


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failed_export_leaves_the_earlier_one(watcher, tmp_path, name):
    Path(name).write_text("earlier")
    for query in ("select 1 / (3000 - n) from generate_series(1, 3000) n", "select 1; select 2", "set jit = off"):
        with pytest.raises(UsageError, match="The query"):
            watcher.export(name, query=query)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "earlier"}
    assert watcher.export(name, query="select 1").count == 1


def test_wrong_calls(serve, cli, watcher):
    site = serve(tree(1))
    assert "no folder" in cli("crawl", site.url, "-o", "absent/pages.csv", status=2).stderr
    assert site.log == []
    for message, arguments in {
        "does not tell the format": {"path": "pages.txt"},
        "is a folder": {"path": ".", "format": "csv"},
        "not a folder": {"path": "-", "format": "markdown"},
        "too long": {"path": "x" * 300 + ".csv"},
        "no view": {"path": "a.csv", "view": "amp_cookie"},
        "not both": {"path": "a.csv", "view": "urls", "query": "select 1"},
        "holds stored pages": {"path": "a.warc", "view": "urls"},
    }.items():
        with pytest.raises(UsageError, match=message):
            watcher.export(**arguments)
    for message, name in {"Cannot read": "absent.warc", "not a WARC": archive(b"<html>")}.items():
        with pytest.raises(UsageError, match=message):
            watcher.import_warc(name)


def test_a_missing_extra_is_one_step_away(serve, cli, monkeypatch):
    Path("pyarrow.py").write_text("raise ImportError('absent')")
    site = serve(tree(1))
    assert "Install it with: " in cli("crawl", site.url, "-o", "pages.parquet", status=2).stderr
    assert site.log == []
    monkeypatch.chdir(ROOT)
    for prefix, advice in ((ROOT / ".venv", r"\./run install parquet$"), ("/usr", "pip install 'pyarrow")):
        monkeypatch.setattr(sys, "prefix", str(prefix))
        with pytest.raises(UsageError, match=advice):
            extras.require("no_such_module", "parquet")
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert {name: declared[name] for name in declared.keys() - {"test", "lint", "bench"}} == extras.PACKAGES
    refused = subprocess.run([ROOT / "run", "install", "nothing"], capture_output=True, text=True)
    assert (refused.returncode, "parquet" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("", ""),
        ("<title>T</title><nav>Menu</nav><main><h2>A <i>b </i>c</h2></main><p>Legal", "## A *b* c"),
        ("<div class=navheader><a href=/>Up</a></div><p>Some words<p hidden>No<footer>Foot</footer>", "Some words"),
        ("<div class=sidebar>All that there is</div>", "All that there is"),
        ("<p>1. a_b *c* &lt;x&gt;<br># d\x1b", "1\\. a_b \\*c\\* \\<x>  \n\\# d"),
        ("<a href='http://u:pw@h/a (b)#c'>x</a> <a href=javascript:f()>y</a>", "[x](http://h/a%20%28b%29#c) y"),
        ("<img src=i.png alt=I> <code>a`b</code>", "![I](http://h/i.png) `` a`b ``"),
        ("<ol start=9><li>a<ul><li>b</ul><li>c<pre>d</pre></ol>", "9. a\n   - b\n10. c\n\n    ```\n    d\n    ```"),
        ("<pre class=language-c>\n a<br>```</pre>", "````c\n a\n```\n````"),
        ("<p>Go!<a href=/>on</a> &lt;\x01b> <code>a</code><code>b</code>", "Go\\![on](http://h/) \\<b> `a` `b`"),
        ("<table><tr><th>a<tr><td><p>b<p>c</table>", "| a |\n| --- |\n| b<br>c |"),
        ("<blockquote><p>a<p>b</blockquote>", "> a\n>\n> b"),
        (
            "<table><tr><th>a<th>b<tr><td rowspan=2>c|d<td>e<tr><td>f</table>",
            "| a | b |\n| --- | --- |\n| c\\|d | e |\n|  | f |",
        ),
        ("<table><tr><td><h1>Layout</h1><td>only</table>", "# Layout\n\nonly"),
        ("<p>a</p></html><p>b", "a\n\nb"),
        pytest.param("<div><span>" * 800 + "deep", "deep", id="deep"),
    ],
)
def test_markdown(html, markdown):
    assert convert("http://h/", "text/html", html.encode()).markdown == markdown


@pytest.mark.parametrize("tags", ["<ul>", "<ul><li>", "<blockquote>", "<table><tr><td>", "<b><i>"])
def test_markdown_of_deep_nesting(tags):
    assert "deep" in convert("http://h/", None, f"{tags * 600}deep".encode()).markdown


def test_markdown_paths_are_safe_and_distinct(tmp_path):
    targets = [
        "",
        "index",
        "a",
        "A",
        "a/",
        "a//",
        "a.md/b",
        "a_md/b",
        "a?",
        "a?b",
        "a?B",
        "%2e%2e%2f%2e%2e%2fb",
        ".git/x",
    ]
    targets += [
        "x" * 999,
        "x" * 1000,
        "d/" * 999,
        "d/" * 1000,
        "%00%1b",
        "-rf",
        "con",
        "%C3%A9" * 300,
        "e%CC%81",
        "%61",
    ]
    sites = ["http://h", "https://h", "https://h:81", "https://h+81", "https://[::1]", "https://.."]
    names = [path_for(f"{site}/{target}") for site in sites for target in targets]
    assert len({name.casefold() for name in names}) == len(names)
    for name in names:
        assert name.isprintable() and not any(part[0] in ".-" for part in name.split("/"))
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(exist_ok=False)
    assert path_for("https://example.org/docs/install.html") == "example.org/docs/install.html.md"


def test_a_markdown_rerun_touches_only_what_changed(watcher):
    names = ("same", "edited", "old/gone", "taken")
    watcher.import_warc(archive(*(record(f"https://a.test/{name}", ok("<title>T</title><p>One")) for name in names)))
    folder = Path("corpus/a.test")
    folder.mkdir(parents=True)
    for name in ("taken.md", "notes.md"):
        (folder / name).write_text("mine")
    assert watcher.export("corpus").written == 3
    assert (folder / "same.md").read_text() == '---\nurl: "https://a.test/same"\ntitle: "T"\n---\n\nOne\n'
    before = (folder / "same.md").stat()

    later = {"edited": ok("<p>Two"), "old/gone": reply("404 Not Found")}
    watcher.import_warc(archive(*(record(f"https://a.test/{name}", block, 2) for name, block in later.items())))
    done = watcher.export("corpus")
    assert (done.written, done.removed) == (1, 1)
    assert (folder / "same.md").stat().st_mtime_ns == before.st_mtime_ns
    assert {path.name: path.read_text()[-4:] for path in folder.iterdir()} == {
        "same.md": "One\n",
        "edited.md": "Two\n",
        "taken.md": "mine",
        "notes.md": "mine",
    }


@pytest.mark.parametrize("name", ["site.warc", "site.warc.gz"])
def test_warc_round_trip(site, crawled, other, name):
    crawl = crawled(site.url)
    crawl.export(name)
    check(name)
    with open(name, "rb") as file:
        for each in filter(lambda each: each.http_headers, ArchiveIterator(file)):
            assert each.http_headers["Content-Length"] == str(len(each.raw_stream.read()))
            assert not (each.http_headers["Content-Encoding"] or each.http_headers["Transfer-Encoding"])

    requests = len(site.log)
    first = other.import_warc(name)
    for query in (PAGES, LINKS, "select * from broken_links", "select url, redirect_to from urls order by 1"):
        assert other.sql(query) == crawl.sql(query) != []
    status = other.status()
    again = other.import_warc(name)
    assert (again.stored, again.known, other.status()) == (0, first.stored, status)
    assert (first.problems, other.verify().problems, len(site.log)) == ([], [], requests)


def test_every_version_goes_out_and_comes_in(watcher, other):
    url = "https://a.test/"
    versions = [links("/one"), reply("404 Not Found"), links("/two"), b"HTTP/2 200 \r\n\r\n<a href=/three>3</a>"]
    watcher.import_warc(archive(*(record(url, block, day) for day, block in enumerate(versions, 2))))
    assert watcher.import_warc(archive(record(url, ok("<p>Older"), 1))).older == 1
    assert watcher.export("all.warc").count == 4
    check("all.warc")
    other.import_warc("all.warc")
    history = "select fetched_at, status, content_hash from fetches order by attempt"
    assert other.sql(history) == watcher.sql(history)
    assert column(other, "select target_url from links") == [url + "three"]


def test_wgets_archives_import(site, cli, watcher):
    wget = [program("wget"), "--no-config", "--no-proxy", "-qr", "--delete-after", "--compression=gzip", site.url + "/"]
    subprocess.run([*wget, "--warc-file=first", "--warc-cdx"])
    subprocess.run([*wget, "--warc-file=second", "--warc-dedup=first.cdx"])
    requests = len(site.log)
    assert "The crawl has 7 pages" in cli("import", "first.warc.gz").stdout
    assert set(column(watcher, "select title from pages")) == {None, "Zipped", "Chunked", "Target", "Café", "=1+1"}
    found = outcomes(watcher, site)
    assert (found["/moved"], found["/missing"], "/robots.txt" in found) == ("fetched", "failed http_error", False)
    assert b"WARC-Type: revisit" in gzip.decompress(Path("second.warc.gz").read_bytes())
    done = watcher.import_warc("second.warc.gz")
    assert (done.stored + done.known, done.unresolved, done.problems) == (9, 0, [])
    assert (watcher.status().complete, watcher.verify().problems, len(site.log)) == (True, [], requests)


def test_what_an_import_refuses(open_crawl):
    crawl, home = open_crawl(max_body_size=1000, url_blacklist_rx="secret"), "https://a.test"
    done = crawl.import_warc(
        archive(
            record(f"{home}/", ok("<title>Home</title>")),
            record(f"{home}/copy", b"", 2, "revisit", f"WARC-Refers-To-Target-URI: {home}/"),
            record(f"{home}/orphan", b"", 2, "revisit"),
            record(f"{home}/large", ok("x" * 1001)),
            record(f"{home}/huge", ok("x" * 500_000)),
            record(f"{home}/bomb", ok(gzip.compress(b"x" * 100_000), "text/html", "Content-Encoding: gzip")),
            record(f"{home}/short", ok("x" * 100)[:-1]),
            record(f"{home}/half", chunked(b"x" * 100)[:-20]),
            record(f"{home}/decoded", ok("<title>Plain</title>", "text/html", "Content-Encoding: gzip")),
            record(f"{home}/map.xml", ok(urlset(f"{home}/"), "text/xml")),
            record(f"{home}/secret", ok()),
            record(f"{home}/form", ok(), 1, "response", "WARC-Record-ID: <urn:x:1>"),
            record(f"{home}/form", b"POST /form HTTP/1.1\r\n\r\n", 1, "request", "WARC-Concurrent-To: <urn:x:1>"),
            record(f"{home}/spoiled", ok(), 1, "response", "WARC-Block-Digest: sha1:" + "A" * 32),
            record("dns:a.test", b"text"),
        )
    )
    assert (done.refused, done.unresolved, done.filtered, len(done.problems)) == (3, 1, 1, 1)
    assert {row["url"].removeprefix(home): row["reason"] for row in crawl.sql("select * from urls")} == {
        **dict.fromkeys(["/", "/copy", "/decoded", "/map.xml"]),
        **dict.fromkeys(["/large", "/huge", "/bomb"], "too_large"),
        **dict.fromkeys(["/short", "/half"], "truncated"),
    }
    assert column(crawl, "select title from pages order by url") == ["Home", "Home", "Plain"]


def test_an_imported_host_is_in_scope_but_not_trusted(serve, open_crawl):
    site, crawl = serve({"/next": ok()}), open_crawl()
    crawl.import_warc(archive(record(site.url + "/", links("/next"))))
    assert outcomes(crawl, site)["/next"] == "queued"
    crawl.run()
    assert (outcomes(crawl, site)["/next"], site.log) == ("skipped private_address", [])
    crawl.seed(site.url)
    crawl.run()
    assert outcomes(crawl, site)["/next"] == "fetched"


def test_damage_keeps_what_came_before(cli, watcher):
    def pair(name, pack):
        return [pack(record(f"https://a.test/{name}/{n}", ok(f"<p>{name} {n}"))) for n in (1, 2)]

    spoilers = {
        "cut": (bytes, lambda data: data[:-10]),
        "cut-head": (bytes, lambda data: data[:30]),
        "garbage": (bytes, lambda data: b"garbage\n" + data),
        "cut-zip": (gzip.compress, lambda data: data[:-30]),
        "checksum": (gzip.compress, lambda data: data[:-8] + bytes(4) + data[-4:]),
        "bits": (gzip.compress, lambda data: data[:20] + bytes(20) + data[40:]),
    }
    for name, (pack, spoil) in spoilers.items():
        good, bad = pair(name, pack)
        archive(good, spoil(bad), name=name)
    archive(gzip.compress(b"".join(pair("whole", bytes))), name="whole")
    errors = cli("import", *spoilers, "whole", status=1).stderr
    assert errors.count("after record 1") == errors.count("Error:") == len(spoilers)
    assert "cut-zip is cut short" in errors and "checksum is damaged" in errors
    assert set(column(watcher, "select text from pages")) == {
        "whole 2",
        *(f"{name} 1" for name in [*spoilers, "whole"]),
    }


def test_a_damaged_body_stops_an_export(watcher, tmp_path):
    watcher.import_warc(archive(record("https://a.test/", ok())))
    watcher.sql("update amp_body set frame = 'x'")
    with pytest.raises(AmpelopsisError, match="verify"):
        watcher.export("out.warc")
    assert [path.name for path in tmp_path.iterdir()] == ["made.warc"]
