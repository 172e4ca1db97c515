"""Fetching again, what changed, and pages that repeat each other."""

import hashlib
import random
from datetime import UTC, datetime

import psycopg
import pytest

from ampelopsis import AmpelopsisError
from harness import column, until
from mockweb import links, ok, redirect, reply, robots, tree


def editable(pages):
    """Serves a dict of HTML that the test may change, with ETags."""

    def page(request):
        if (body := pages.get(request.target)) is None:
            return reply("404 Not Found")
        if isinstance(body, bytes):
            return body
        tag = f'"{hashlib.sha256(body.encode()).hexdigest()}"'
        return (
            reply("304 Not Modified")
            if request.header("if-none-match") == tag
            else ok(body, "text/html", f"ETag: {tag}")
        )

    return {"/*": page}


def changes(crawl, site, cursor=0):
    return sorted((each.url.removeprefix(site.url), each.change) for each in crawl.changes_since(cursor))


def test_recrawl(serve, cli, watcher):
    names = ["same", "edited", "nonce", "removed", "failing", "moved"]
    pages = {f"/{name}": f"<p>{name}<p>old<!-- 1 -->" for name in names} | {
        "/": "".join(f"<a href=/{name}></a>" for name in names)
    }
    site = serve(editable(pages))
    cli("crawl", site.url)
    assert "recrawl" in cli("crawl", site.url).stdout
    between, (*_, last) = datetime.now(UTC), watcher.changes_since()
    pages |= {
        "/edited": "<p>edited<p>new<a href=/added></a>",
        "/added": "<p>added",
        "/nonce": "<p>nonce<p>old<!-- 2 -->",
    }
    pages |= {"/removed": None, "/failing": reply("500 Oops"), "/moved": redirect("/same")}
    assert "Checked 0 URLs" in cli("recrawl", "--older-than", "1 hour").stdout
    assert "1 changed, 1 new, 2 gone" in cli("recrawl", site.host).stdout
    news = [("/added", "new"), ("/edited", "changed"), ("/moved", "gone"), ("/removed", "gone")]
    assert changes(watcher, site, last.cursor) == news
    assert column(watcher, "select count(*) from changes") == [7 + 4]
    assert column(watcher, "select url from fetches where status = 304 order by 1") == [
        site.url + "/",
        site.url + "/same",
    ]
    assert "\n-old\n+new\n" in cli("diff", site.url + "/edited").stdout
    assert "(gone)" in watcher.diff(site.url + "/removed")[1]
    assert watcher.diff(site.url + "/nonce") == []
    assert cli("dump", "--at", between.isoformat(), site.url + "/removed").stdout == "<p>removed<p>old<!-- 1 -->"
    assert cli("dump", site.url + "/failing").stdout.startswith("<p>failing")
    assert "had no copy then" in cli("dump", "--at", "2 days ago", site.url, status=1).stderr
    assert column(watcher, "select text from pages_at(%s) where url = %s", between, site.url + "/edited") == [
        "edited\nold"
    ]
    assert column(watcher, "select count(*) from pages_at(now())") == column(watcher, "select count(*) from pages")

    *_, last = watcher.changes_since()
    pages["/removed"] = "<p>removed<p>old<!-- 1 -->"
    cli("recrawl")
    assert changes(watcher, site, last.cursor) == [("/removed", "new")]
    assert watcher.verify().problems == []


def test_diff_shows_a_changed_link_or_description(serve, crawled):
    page = "<meta name=description content={0}><a href=/about>About</a> <a href=/{0}.pdf>Terms</a>"
    site = serve({"/": [ok(page.format("old")), ok(page.format("new"))]})
    crawl = crawled(site.url, max_depth=0)
    crawl.recrawl()
    assert crawl.diff(site.url)[3:] == [
        *("-description: old", "+description: new", " About Terms"),
        *(f"-link: {site.url}/old.pdf", f"+link: {site.url}/new.pdf"),
    ]


def test_an_unchanged_page_is_not_parsed_again_even_with_no_validator(serve, crawled):
    crawl = crawled(serve(tree(1)).url, page_limit=11)
    crawl.recrawl()
    assert column(crawl, "select count(*) from fetches") == [22]
    assert column(crawl, "select count(*) from amp_document") == [11]


@pytest.mark.parametrize(("keep", "kept"), [("all", 4), ("2", 3), ("no", 1), ("1 day", 4)])
def test_keep_history(serve, crawled, keep, kept):
    site = serve({"/": [ok(f"<b>{n}") for n in range(4)]})
    crawl = crawled(site.url, keep_history=keep, extract={"n": {"n": "b"}})
    first = datetime.now(UTC)
    for _ in range(3):
        crawl.recrawl()
    assert column(crawl, "select data ->> 'n' from item_history order by 1") == list("0123"[-kept:])
    assert (crawl.verify().bodies, crawl.verify().problems, len(list(crawl.changes_since()))) == (kept, [], 4)
    if kept < 4:
        with pytest.raises(AmpelopsisError, match="keep_history"):
            crawl.dump(site.url, at=first)
        with pytest.raises(AmpelopsisError, match="keep_history"):
            crawl.diff(site.url, since=first)


def test_compact_keeps_history_by_the_rule_that_it_is_given(serve, crawled, open_crawl):
    site = serve({"/": [ok(f"<b>{n}") for n in range(3)]})
    crawl = crawled(site.url, keep_history="1 day")
    crawl.recrawl()
    crawl.recrawl()
    crawl.sql("update amp_fetch set fetched_at = fetched_at - interval '2 days'")
    for keep, kept in (("all", 3), ("1", 2)):
        open_crawl(keep_history=keep).compact()
        assert crawl.verify().bodies == kept


@pytest.mark.parametrize("how", ["recrawl", "refresh"])
def test_a_stored_page_that_was_skipped_once_is_fetched_again(serve, crawled, how):
    site = serve({"/": [ok("<title>Old</title>"), ok("Back soon", "text/plain"), ok("<title>New</title>")]})
    crawl = crawled(site.url)
    for title in ("Old", "New"):
        assert (crawl.queue_again() if how == "recrawl" else crawl.seed(site.url, refresh=True)) == 1
        crawl.run()
        assert column(crawl, "select title from pages") == [title]


def test_a_failure_with_no_request_has_no_status(serve, crawled):
    site = serve({"/robots.txt": [robots(""), reply("503 Busy")], "/": links("/a"), "/a": ok()})
    crawl = crawled(site.url, max_retries=0)
    crawl.recrawl()
    assert crawl.sql("select distinct status, reason from urls") == [{"status": None, "reason": "robots_unavailable"}]
    assert crawl.sql("select * from broken_links") == []


def test_recrawl_leaves_out_what_the_rules_no_longer_admit(serve, crawled, open_crawl):
    other = serve({"/robots.txt": robots(""), "/*": ok()})
    site = serve({"/in/": ok(f"<img src={other.url}/i><a href={other.url}/x>x</a><a href=/out>out</a>"), "/out": ok()})
    crawled(site.url + "/in/", assets=True, check_external=True, allow_private=True).recrawl()
    narrow = open_crawl(assets=False, check_external=False, match_path=True)
    narrow.recrawl()
    narrow.recrawl()
    assert (sorted(other.targets), site.targets.count("/out")) == (["/i", "/i", "/x", "/x"], 2)
    assert (site.targets.count("/in/"), narrow.verify().problems) == (4, [])


def test_an_unchanged_page_is_read_again_with_its_new_meta(serve, crawled):
    site = serve(editable({"/": "<p>same"}))
    crawl = crawled(site.url, parser=lambda page: {"meta": page.meta})
    for sku in (1, 2, 2):
        crawl.seed(site.url, meta={"sku": sku}, refresh=sku == 1)
        crawl.run() if sku == 1 else crawl.recrawl()
        assert column(crawl, "select data from items") == [{"meta": {"sku": sku}}]
    assert column(crawl, "select status from fetches order by fetched_at") == [200, 200, 200, 304]


def test_revisits_come_sooner_for_what_changes(serve, cli):
    site = serve({"/": links("/busy", "/calm"), "/calm": ok(), "/busy": lambda request: ok(f"<p>{request.time}")})
    cli.start("crawl", "--follow", "--set", "revisit_after=2s", site.url)
    until(lambda: site.targets.count("/calm") == 3)
    assert site.targets.count("/busy") > 3


def test_a_moved_lastmod_brings_a_revisit_forward(serve, crawled, cli):
    def sitemap(day):
        entries = f"<url><lastmod>2020-01-0{day}</lastmod><loc>/moved</loc></url><url><loc>/still</loc><lastmod>2020</lastmod></url>"
        return ok(f"<urlset>{entries}</urlset>", "text/xml")

    site = serve({"/robots.txt": robots("Sitemap: /map.xml"), "/map.xml": [sitemap(1), sitemap(2)], "/*": ok()})
    crawled(site.url, revisit_after="7d").seed(site.url + "/map.xml", refresh=True)
    cli.start("crawl", "--follow")
    until(lambda: site.targets.count("/moved") == 2)
    assert site.targets.count("/still") == 1


def test_the_feed_misses_nothing_whatever_commits_first(serve, cli, watcher, dsn):
    site = serve(tree(3))
    crawl = cli.start("crawl", "--set", "parsers=3", site.url)
    seen, cursor = [], 0
    while crawl.poll() is None or len(seen) < 1111:
        # Each round is a consumer that stores its cursor, and dies after a few rows.
        rows = watcher.sql("select * from changes_since(%s, 50)", [cursor])
        assert rows or crawl.returncode is None
        seen += [row["url"] for row in rows]
        cursor = rows[-1]["cursor"] if rows else cursor
    assert len(seen) == len(set(seen)) == 1111

    announce = "select amp_publish_changes(array[host_id], array[id], '{1}') from amp_url where url = %s"
    with psycopg.connect(dsn) as slow, psycopg.connect(dsn, options="-c lock_timeout=50") as quick:
        slow.execute(announce, [site.url + "/1"])
        with pytest.raises(psycopg.errors.LockNotAvailable):
            quick.execute(announce, [site.url + "/2"])


def test_canonical_urls_and_duplicates(serve, crawled):
    rng = random.Random(1)
    story, other = (" ".join(rng.randbytes(3).hex() for _ in range(300)) for _ in range(2))
    routes = {"/story": ok(f"<title>A</title><p>{story}"), "/other": ok(f"<title>A</title><p>{other}")}
    routes |= {"/copy": routes["/story"], "/print": ok(f"<title>Print</title><p>{story} printed today")}
    routes |= {
        "/amp": ok("<link rel=canonical href=/old>amp"),
        "/old": redirect("/story"),
        "/lost": ok("<link rel=canonical href=/404>"),
    }
    routes |= {"/x": ok("<link rel=canonical href=/y>x"), "/y": ok("<link rel=canonical href=/x>y")}
    site = serve(routes | {"/": links(*routes)})
    crawl = crawled(site.url)
    rows = [" ".join(row.values()).replace(site.url, "") for row in crawl.sql("select * from duplicates order by url")]
    assert rows == ["/amp /story canonical", "/copy /story exact", "/print /story near", "/y /x canonical"]
    assert column(crawl, "select canonical_url from pages where url = %s", site.url + "/lost") == [site.url + "/lost"]
