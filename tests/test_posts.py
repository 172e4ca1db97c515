"""A parser's POST is a URL like any other, and nothing else makes one."""

import gzip
import json
import zipfile
from collections import Counter

import pytest
from warcio import ArchiveIterator

from ampelopsis import Frontier, Link
from harness import QUICK, column, program
from mockweb import links, ok, redirect, reply, robots


def posted(site):
    return Counter((each.target, each.body.decode()) for each in site.log if each.method == "POST")


def got(site):
    return {each.target for each in site.log if each.method == "GET"} - {"/robots.txt", "/sitemap.xml"}


def test_a_post_has_retries_redirects_history_and_a_place_in_archives(serve, crawled, open_crawl, make_database):
    stock = {1: 5, 2: 7}

    def api(request):
        page = json.loads(request.body)["page"]
        assert request.header("content-type") == "application/json"
        assert request.header("if-none-match") is None
        return ok(json.dumps({"page": page, "left": stock[page]}), "application/json", 'ETag: "same"')

    elsewhere = serve({"/*": ok()})
    away = elsewhere.url
    site = serve(
        {
            "/robots.txt": robots("User-agent: *\nDisallow: /secret$"),
            "/": links("/plain#post-0123456789abcdef"),
            "/api?utm_source=x": api,
            "/busy": [reply("503 Busy"), ok('<title>Found</title><a href="#top">Top</a>')],
            "/301": redirect("/moved", "301 Moved"),
            "/302": redirect("/found"),
            "/303": redirect("/other", "303 See Other"),
            "/307": redirect("/308", "307 Temporary"),
            "/308": redirect("/kept", "308 Permanent"),
            "/leaves": redirect(f"{away}/redirected", "307 Temporary"),
            "/*": ok(),
        }
    )
    forms = ["/busy", "/301", "/302", "/303", "/307", "/leaves"]

    def parse(page):
        yield from page.links()
        if page.depth == 0:
            yield Link("/api?utm_source=x", method="POST", json={"page": 1})
            for address in (*forms, "/secret", f"{away}/direct"):
                yield Link(address, method="POST", form={"q": "a b"}, expires="1d")
        elif page.content_type == "application/json":
            yield page.json()
            for number in stock:
                yield Link(page.url, method="POST", json={"page": number})

    crawl = crawled(site.url, parser=parse, check_external=True)
    api_calls = [("/api?utm_source=x", f'{{"page":{number}}}') for number in stock]
    sent = Counter([*api_calls, *((path, "q=a+b") for path in (*forms, "/busy", "/308", "/kept"))])
    assert posted(site) == sent
    assert got(site) == {"/", "/plain", "/moved", "/found", "/other"}
    rows = crawl.sql("select split_part(url, '#', 1) as url, reason, method from urls where state <> 'fetched'")
    assert {(row["url"], row["reason"], row["method"]) for row in rows} == {
        (f"{site.url}/secret", "robots", "POST"),
        (f"{away}/direct", "off_scope", "POST"),
        (f"{away}/redirected", "off_scope", "POST"),
    }
    assert column(crawl, "select url from urls where (method = 'POST') <> (url ~ '#post-')") == []

    (second,) = column(crawl, "select url from urls where request_body = %s", '{"page":2}')
    stock[2], cursor = 6, max(change.cursor for change in crawl.changes_since())
    crawl.recrawl()
    assert posted(site) == sent + sent - Counter([("/busy", "q=a+b")])
    assert [(change.url, change.change) for change in crawl.changes_since(cursor)] == [(second, "changed")]
    assert json.loads(crawl.dump(second)[1]) == {"page": 2, "left": 6}
    assert len(crawl.why(second).attempts) == 2

    crawl.export("all.warc.gz")
    responses, requests = {}, []
    with open("all.warc.gz", "rb") as file:
        for record in ArchiveIterator(file, check_digests="raise"):
            field, body = record.rec_headers.get_header, record.content_stream().read()
            if record.rec_type == "response":
                responses[field("WARC-Record-ID")] = field("Ampelopsis-URL"), body
            elif record.rec_type == "request":
                start = f"{record.http_headers.protocol} {record.http_headers.statusline}"
                requests.append((field("WARC-Target-URI"), start, body, *responses[field("WARC-Concurrent-To")]))
    assert len(requests) == posted(site).total()
    asked = f"{site.url}/api?utm_source=x", "POST /api?utm_source=x HTTP/1.1", b'{"page":2}'
    assert (*asked, second, b'{"page": 2, "left": 6}') in requests
    crawl.export("all.wacz")
    with zipfile.ZipFile("all.wacz") as archive:
        index = gzip.decompress(archive.read("indexes/index.cdx.gz")).decode()
    assert ")/api?__wb_method=post&page=2&utm_source=x " in index
    assert ")/busy?__wb_method=post&q=a+b " in index

    copy = open_crawl(dsn=make_database())
    assert copy.import_warc("all.warc.gz").not_get == len(requests)
    assert {page.url.removeprefix(site.url) for page in copy.pages()} == got(site)
    assert elsewhere.targets == []


def test_curl_sends_the_posts_of_a_frontier(serve, dsn):
    site = serve({"/api": ok("<title>Answer</title>")})
    with Frontier(dsn=dsn, **QUICK) as frontier:
        frontier.seed(site.url)
        for request in frontier:
            assert request.url == f"{site.url}/"
            frontier.page_crawled(request, [Link("/api", method="POST", form={"a": 1})])
        assert column(frontier.crawl, "select title from pages where url like '%#post-%'") == ["Answer"]
    assert posted(site) == {("/api", "a=1"): 1}


@pytest.mark.parametrize("render", ["always", "auto"])
def test_the_answer_to_a_post_is_rendered_and_not_asked_for_again(serve, crawled, render):
    program("chromium")
    site = serve({"/": ok(), "/find": ok("<p id=p></p><script>p.append('at ' + location.href)</script>")})

    def parse(page):
        yield Link("/find", method="POST")

    crawl = crawled(site.url, parser=parse, render=render)
    assert column(crawl, "select text from pages where rendered and url like '%#post-%'") == [f"at {site.url}/find"]
    assert (posted(site), got(site)) == ({("/find", ""): 1}, {"/"})
