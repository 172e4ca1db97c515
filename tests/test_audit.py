"""Audits of sites that are served."""

import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import planted_site
from ampelopsis import UsageError
from ampelopsis.audit.checks import built_in
from ampelopsis.audit.report import groups
from ampelopsis.db import audit
from ampelopsis.errors import NothingToAuditError
from ampelopsis.export.values import to_json
from harness import column
from mockweb import ok, redirect, reply, robots, tree, urlset
from planted_site import page, short, static


def to(*hrefs):
    return "".join(f'<a href="{href}">To {href}</a>' for href in hrefs)


def test_it_finds_just_what_is_planted_and_then_what_is_mended(serve, tls, open_crawl):
    files = {}
    routes = {"/hop": redirect("/docs"), "/members": reply("401 Unauthorized"), "/*": static(files)}
    site = serve(routes, "127.0.0.1", tls=tls)
    files |= planted_site.files(site.url)
    files["links.html"] += to("/hop", "/members")
    crawl = open_crawl(ca_file="ca.pem")
    report = crawl.audit(site.url)
    planted = planted_site.FINDINGS | {
        ("redirect_chain", "/links.html", "/hop"),
        ("unverified_link", "/links.html", "/members"),
    }
    assert short(report.findings, site.url) == planted
    assert {problem for problem, _, _ in planted} == set(built_in())
    assert (report.new, report.mended, report.unchecked_external, report.claims_orphans) == ([], [], 2, True)
    assert column(crawl, "select detail from findings where problem = 'broken_link'") == [
        "link “Old offer”: HTTP 404 Not Found"
    ]
    assert column(crawl, "select status from broken_links where target_url ~ 'members|cdn-cgi'") == []

    site.log.clear()
    files["no-alt.html"] = page("No alt", "<img src=/logo.png alt=Logo><a href=#new>New</a>")
    files["lost.png"] = "PNG"
    report = crawl.audit(site.url)
    assert short(report.mended, site.url) == {
        ("missing_alt", "/no-alt.html", "/logo.png"),
        ("broken_asset", "/assets.html", "/lost.png"),
    }
    assert short(report.new, site.url) == {("broken_fragment", "/no-alt.html", "/no-alt.html#new")}
    assert len(report.findings) == len(planted) - 1
    stored = [
        request for request in site.log if request.target[1:] in files and request.target.endswith(("html", "css"))
    ]
    assert len(stored) > 30 and all(request.header("if-none-match") for request in stored)
    assert len(site.targets) == len(set(site.targets))

    site.log.clear()
    report = crawl.audit()
    assert (report.new, report.mended, len(report.findings), site.log) == ([], [], len(planted) - 1, [])


def test_other_hosts_are_asked_only_if_that_is_wanted(serve, open_crawl):
    later = reply("429 Too Many Requests", "Retry-After: 1")
    other = serve(
        {
            "/robots.txt": robots("User-agent: *\nDisallow: /private"),
            "/throttled": [later, ok()],
            "/shy": reply("403 Forbidden"),
            "/moved": redirect("/gone"),
            "/cdn.png": ok("PNG", "image/png"),
        }
    )
    away = [f"{other.url}/{path}" for path in ("throttled", "shy", "moved", "private")]
    front = page("Home", to(*away) + "<img src=/logo.png alt=''><link rel=stylesheet href=/site.css>")
    site = serve({"/": ok(front), "/logo.png": redirect(other.url + "/cdn.png"), "/site.css": redirect(other.url)})
    crawl = open_crawl(allow_private=True)
    report = crawl.audit(site.url)
    assert (report.findings, report.unchecked_external, other.log) == ([], 6, [])

    found = {("broken_link", "/moved"), ("unverified_link", "/shy"), ("unverified_link", "/private")}
    found |= {("broken_asset", site.url + "/site.css")}
    report = crawl.audit(site.url, external=True)
    assert {(problem, target) for problem, _, target in short(report.findings, other.url)} == found
    assert (other.targets.count("/throttled"), other.targets.count("/shy")) == (2, 1)

    other.log.clear()
    report = crawl.audit(site.url)
    assert (report.findings, report.mended, other.log) == ([], [], [])
    other.routes["/gone"] = ok()
    report = crawl.audit(site.url, external=True)
    assert (short(report.mended, other.url), report.new) == ({("broken_link", site.url + "/", "/moved")}, [])


def test_it_says_first_what_it_missed_and_claims_no_orphans(serve, cli):
    routes = {"/robots.txt": robots("User-agent: *\nDisallow: /hub"), "/lone": ok(page("Lone"))}
    site = serve(routes | {f"/{n}": ok(page(f"P{n}", to("/gone", "/gone#too"))) for n in range(3)})
    site.routes["/"] = ok(page("Home", to("/hub", "/0", "/1", "/2")))
    site.routes["/sitemap.xml"] = ok(urlset(site.url + "/lone"), "application/xml")
    lines = cli("audit", site.url, status=1).stdout.replace(site.url, "").splitlines()
    assert lines[:2] == [
        "The audit did not see the whole site, so it claims no orphans:",
        "  1 page disallowed by robots.txt: /hub",
    ]
    assert lines[4:6] == ["  /gone: HTTP 404 Not Found", "    on /0, link “To /gone”, and 2 more pages"]
    assert lines[-2] == f"Checked 5 pages of {site.host}: 6 errors, 0 warnings, 0 notices."

    unread = subprocess.Popen([*cli.command, "audit"], stdout=subprocess.PIPE, **cli.options())
    unread.stdout.close()
    assert unread.wait() == 1

    site.routes["/0"] = reply("500 Internal Server Error")
    assert "1 new, 0 mended" in cli("audit", site.url, "--fail-on", "never").stdout
    site.close()
    done = cli("audit", site.url, "--fail-on", "never", status=1)
    assert "No page could be read" in done.stderr and done.stdout == ""
    assert f"{site.url}/ was not fetched: " in done.stderr
    assert "5" in cli("sql", "select count(*) from findings").stdout


def test_a_new_check_needs_no_new_crawl(serve, crawled, open_crawl, cli):
    site = serve({"/": ok(page("Home", to("/a") + "<img src=/lost.png alt=''>")), "/a": ok(page("A", to("/gone")))})
    crawl = crawled(site.url)
    assert "has not been audited" in cli("sql", "select * from findings").stderr
    assert crawl.export("found.jsonl", "findings").count == 1
    site.log.clear()
    short_title = {"query": "select url, title as detail from pages where length(title) < 2", "severity": "Error"}
    report = open_crawl(check={"short_title": short_title}).audit()
    assert [(group.problem, group.severity, group.cause) for group in groups(report.findings)] == [
        ("broken_link", "error", "HTTP 404 Not Found"),
        ("short_title", "error", "A"),
    ]
    assert ([str(gap) for gap in report.gaps], site.log) == (
        [f"1 image or other file not requested: {site.url}/lost.png"],
        [],
    )
    for query, message in {
        "select title from pages": "column named url",
        "delete from amp_url returning url": "read",
    }.items():
        with pytest.raises(UsageError, match=rf"check:mine.*{message}"):
            open_crawl(check={"mine": {"query": query}}).audit()
    crawl.purge(site.url + "/a")
    assert column(crawl, "select url from findings") == []


def test_no_check_is_planned_for_the_square_of_the_pages(serve, crawled):
    crawl = crawled(serve(tree(3)).url)
    pages, session = crawl.status().pages, crawl.connect()
    crawl.audit()
    with audit.prepared(session, None, False, None, [], []):
        audit.begin_checks(session)
        for name, text in audit.check_files().items():
            plan = str(session.connection.execute(f"explain {text}").fetchall())
            assert max(map(int, re.findall(r"rows=(\d+)", plan))) <= 6 * pages, name


def test_it_says_which_urls_are_one_page_and_which_pages_were_not_followed(serve, open_crawl):
    front = ok(page("Home", to("/about", "/price-list.pdf")))
    site = serve({"/": front, "/index.html": front, "/alone": ok(page("Alone"))})
    crawl = open_crawl(parser=lambda page: [])
    crawl.seed(site.url, f"{site.url}/index.html", f"{site.url}/alone")
    crawl.run()
    report = crawl.audit()
    assert (report.extent, report.claims_orphans) == ("2 pages (at 3 URLs)", False)
    assert sorted(map(str, report.gaps)) == [
        f"1 image or other file not requested: {site.url}/price-list.pdf",
        f"1 page pointed at, but not followed by the crawl: {site.url}/about",
    ]


def test_a_file_that_was_only_asked_about_is_crawled_once_it_is_linked(serve, open_crawl):
    front = [ok(page("Home", "<object data=/chart></object>" + more)) for more in ("", to("/chart"))]
    site = serve({"/": front, "/chart": ok(page("Chart"))})
    crawl = open_crawl(page_limit=2)
    assert [crawl.audit(site.url).pages for _ in range(2)] == [1, 2]


def test_each_audit_asks_again_about_files_and_leaves_other_sites_alone(serve, open_crawl):
    other = serve({"/": ok(page("Other", "<img src=/lost.png alt=''>"))})
    site = serve({"/": ok(page("Home", to("/a.pdf"))), "/a.pdf": [ok("%PDF", "application/pdf"), reply("410 Gone")]})
    crawl = open_crawl()
    assert len(crawl.audit(other.url, site.url).findings) == 1
    other.log.clear()
    assert short(crawl.audit(site.url).findings, site.url) == {("broken_link", "/", "/a.pdf")}
    assert (column(crawl, "select problem from findings order by 1"), other.log) == (
        ["broken_asset", "broken_link"],
        [],
    )


def test_sitemaps_that_lie_and_pages_that_only_an_old_address_leads_to(serve, open_crawl):
    def stub(target):
        return ok(f"<meta http-equiv=refresh content='0; url={target}'>")

    site = serve({f"/{name}": ok(page(name)) for name in ("lone", "moved", "shown")})
    listed = [f"{site.url}/{name}" for name in ("lone", "was-lone", "was-shown", "soft")]
    parts = "".join(f"<sitemap><loc>{site.url}/{name}.xml</loc></sitemap>" for name in ("pages", "lost", "html"))
    site.routes |= {
        "/": ok(page("Home", to("/was-moved", "/shown", "/ping"))),
        "/ping": reply("204 No Content", "Content-Type: text/html"),
        "/soft": ok(page("Page not found")),
        "/robots.txt": robots(f"Sitemap: {site.url}/index.xml\r\nsitemap:{site.url}/old.xml # 2019"),
        "/index.xml": ok(f"<sitemapindex>{parts}</sitemapindex>", "application/xml"),
        "/pages.xml": ok(urlset(*listed), "application/xml"),
        "/html.xml": ok(page("Welcome")),
    } | {f"/was-{name}": stub(name) for name in ("lone", "moved", "shown")}
    crawl = open_crawl()
    for _ in range(2):
        assert {(each.problem, each.url, each.target_url) for each in crawl.audit(site.url).findings} == {
            (problem, site.url + url, target and site.url + target)
            for problem, url, target in [
                ("orphan", "/lone", None),
                ("soft_404", "/soft", None),
                ("sitemap_not_indexable", "/old.xml", None),
                *(("sitemap_not_indexable", "/index.xml", each) for each in ("/lost.xml", "/html.xml")),
                *(("sitemap_not_indexable", "/pages.xml", each) for each in ("/was-lone", "/was-shown", "/soft")),
            ]
        }


def test_nothing_is_mended_by_a_failure_or_a_login(serve, open_crawl):
    site = serve({"/a": ok(page("Same", "One")), "/b": ok(page("Same", "Two")), "/login": ok(page("Sign in"))})
    site.routes |= {
        "/copy": ok(page("Twin")),
        "/c": ok(page("Twin")),
        "/mine": ok(page("Mine", "<p id=x>" + to("/gone"))),
    }
    site.routes["/"] = ok(page("Home", to("/a", "/b", "/c", "/copy", "/mine#x")))
    crawl = open_crawl()
    first = crawl.audit(site.url, accept="known.txt", update_accept=True)
    assert {"duplicate_title", "duplicate_page", "broken_link"} <= {each.problem for each in first.accepted}

    site.routes |= dict.fromkeys(("/b", "/c"), reply("403 Forbidden")) | {"/mine": redirect("/login?next=/mine")}
    site.routes["/login?next=/mine"] = site.routes["/login"]
    second = crawl.audit(site.url, accept="known.txt")
    assert (second.mended, second.stale, {each.problem for each in second.findings}) == ([], [], {"unverified_link"})
    assert f"1 page not read, because the site redirects to a login: {site.url}/mine" in map(str, second.gaps)

    site.routes["/"] = redirect("/login")
    with pytest.raises(NothingToAuditError, match="redirects to a login"):
        crawl.audit(site.url)


def test_a_copy_under_a_query_is_mended_by_dropping_the_link(serve, open_crawl):
    front = [ok(page("Home", to("/hub", *more))) for more in (["/shoes?sort=1"], [])]
    shoes = ok(page("Shoes", to("#top")))
    site = serve({"/": front, "/hub": ok(page("Hub", to("/shoes"))), "/shoes": shoes, "/shoes?sort=1": shoes})
    crawl = open_crawl()
    first, second = crawl.audit(site.url), crawl.audit(site.url)
    assert short(first.findings, site.url) == {("duplicate_page", "/shoes?sort=1", "/shoes")}
    assert (second.findings, len(second.mended)) == ([], 1)


def test_a_build_fails_only_on_what_is_not_accepted_and_never_keeps_an_old_report(serve, cli, open_crawl):
    away = serve({}).url
    site = serve({"/": ok(page("Home", to("/gone", "/old", "/out", away))), "/out": redirect(away + "/x")})
    accepted = Path("accepted.txt")
    accepted.write_text("broken_link / /old # moved\nbroken_lnk /\n")
    for bad, message in {"--accept=accepted.txt": "line 2", "-oreport.pdf": ".html"}.items():
        assert message in cli("audit", site.url, bad, status=2).stderr
    assert site.log == []

    accepted.write_text(f"broken_link / /old\nbroken_link / /out\nbroken_link / {away}\n")
    command = ["--accept", "accepted.txt", "-o", "a.json", "-o", "a.xml", "-o", "a.html"]
    assert "1 error, 0 warnings, 0 notices, and 1 accepted." in cli("audit", site.url, *command, status=1).stdout
    in_view = open_crawl().sql("select * from findings where target_url ~ 'gone'")
    assert json.loads(Path("a.json").read_text()) == json.loads(to_json(in_view))

    site.routes["/old"] = redirect("/")
    lines = cli("audit", site.url, *command, status=1).stdout.splitlines()
    assert "  line 1: broken_link / /old" in lines
    assert "2 lines of accepted.txt could not be judged from what the audit saw." in lines
    assert "1 line added, 1 dropped" in cli("audit", *command, "--update-accept").stdout
    assert accepted.read_text().splitlines()[2:] == ["broken_link  /  /gone"]
    assert ElementTree.parse("a.xml").getroot().get("failures") == "0"

    site.close()
    cli("audit", site.url, *command, status=1)
    assert ElementTree.parse("a.xml").getroot().get("errors") == "1"
    assert "No page could be read" in Path("a.html").read_text() and not Path("a.json").exists()
