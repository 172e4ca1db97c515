"""Audits of built sites in folders."""

import os
from pathlib import Path

import pytest

import planted_site
from ampelopsis import Crawl, Link, UsageError
from harness import column
from mockweb import ok, redirect, robots, urlset
from planted_site import page, short


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def to(*hrefs):
    return "".join(f'<a href="{href}">To {href}</a>' for href in hrefs)


def test_it_finds_just_what_is_planted_and_leaves_the_crawl_alone(serve):
    host = serve({})
    base = f"https://{host.host}"
    write("public", planted_site.files(base))
    write("public", {"google0123456789abcdef.html": "google-site-verification: google0123456789abcdef.html"})
    with Crawl() as crawl:
        report = crawl.audit(Path("public"), base=base)
    assert short(report.findings, base) == planted_site.FINDINGS
    assert (report.gaps, host.log, os.listdir()) == ([], [], ["public"])


def test_a_folder_under_a_path_with_no_front_page(serve):
    host, other = serve({}), serve({"/robots.txt": robots("User-agent: *\nDisallow: /shy"), "/here": ok()})
    base = f"{host.url}/docs/"
    other.routes["/back"] = redirect(base + "b")
    sound = ["b", "b.html?tab=2", "%62.html", "é.html#é", "latin.html#é", "a/a/a/a/a/", "/blog/", "../pricing#x"]
    away = [f"{other.url}/{path}" for path in ("here", "gone", "shy", "back")]
    shared = "<script src=shared.js></script><script src=dangling.js></script><img src=/logo.png alt=''>"
    files = {
        "a.html": page("A", to(*sound, *away, "B.html", "./#top", "..%2Fdocs/b.html") + shared),
        "b.html": page("B", to(f"https://{host.host}/docs/a.html")),
        "é.html": page("Accent", "<p id=é>"),
        "latin.html": page("Latin", "<p id=é>", "<meta charset=latin1>").encode("latin1"),
        "a/a/a/a/a/index.html": page("Deep"),
        "lone/100% #1?.html": page("Lone", to("gone")),
        "robots.txt": f"User-agent: *\nDisallow: /\nCrawl-delay: 900\nSitemap: {base}map.xml\nSitemap: {other.url}/map.xml",
        "unused.css": "a { background: url(gone.png) }",
        "map.xml": urlset(base + "unbuilt.html"),
    }
    write(".", {"shared.js": "secret"} | {f"public/{name}": content for name, content in files.items()})
    Path("public/shared.js").symlink_to("../shared.js")
    Path("public/dangling.js").symlink_to("../none.js")
    lone = "lone/100%25%20%231%3F.html"
    found = {
        *(("broken_link", "a.html", target) for target in ("B.html", "#top", "..%2Fdocs/b.html")),
        ("broken_asset", "a.html", "dangling.js"),
        ("broken_link", lone, "lone/gone"),
        ("orphan", lone, None),
        ("sitemap_not_indexable", "map.xml", "unbuilt.html"),
    }
    with Crawl.temporary(allow_private=True, assets=True, delay=0.01) as crawl:
        report = crawl.audit("public", base=base)
        assert short(report.findings, base) == found
        assert (report.pages, report.unchecked_external, report.outside_base, other.log) == (6, 4, 3, [])
        assert report.gaps == []
        assert column(crawl, "select count(*) from pages where url like '%.js'") == [0]

        write("public", {"lone/gone.html": page("Back")})
        report = crawl.audit("public", base=base, external=True)
        assert short(report.mended, base) == {("broken_link", lone, "lone/gone")}
        assert short(report.new, base) == {("broken_link", "a.html", away[1]), ("unverified_link", "a.html", away[2])}
        assert (report.unchecked_external, report.outside_base) == (0, 3)
    assert (sorted(other.targets), host.log) == (["/back", "/gone", "/here"], [])


def test_the_command(embedded_cli):
    write("site.d", {"index.html": page("Home", to("/gone") + "<script src=http://cdn.test/a.js></script>")})
    write("site.d", {"app.html": "<div id=root></div><script>start()</script>"})
    done = embedded_cli("audit", "site.d", status=1)
    assert "  1 page empty without scripts: http://site.invalid/app.html" in done.stdout
    assert "  http://site.invalid/gone: HTTP 404" in done.stdout and "1 error, 0 warnings, 0 notices" in done.stdout
    assert "--base" in done.stderr
    os.mkdir("empty")
    assert "has no HTML page" in embedded_cli("audit", "empty", "--fail-on", "never", status=1).stderr
    assert not os.path.exists("ampelopsis-data")


@pytest.mark.parametrize(
    ("arguments", "base", "message"),
    [
        *(([name], None, "is not a folder") for name in ("./pubic", "pubic", "pubic/html", "../x.org", Path("x.org"))),
        (["site.invalid"], "https://site.invalid", "no folder of that name"),
        ([".", "site.invalid"], None, "audited alone"),
        (["."], "/docs/", "Write the base"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_made(arguments, base, message):
    with Crawl() as crawl, pytest.raises(UsageError, match=message):
        crawl.audit(*arguments, base=base)
    assert os.listdir() == []


def test_a_post_is_skipped_and_reaches_no_server(serve):
    host = serve({})
    write("public", {"index.html": page("Home")})

    def parse(_):
        yield Link("/find", method="POST", form={"q": "vine"})

    with Crawl(parser=parse) as crawl:
        report = crawl.audit(Path("public"), base=host.url)
    assert host.log == [] and not any("/find" in (each.target_url or "") for each in report.findings)
