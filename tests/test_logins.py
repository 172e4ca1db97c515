"""A login travels over plain HTTP only to a host whose seed was spelt http://."""

from pathlib import Path

import pytest

from harness import column, program
from mockweb import TwoSchemeSite, links, ok, redirect, reply, robots, urlset

LOGIN = {
    "basic_auth": "me:hunter2",
    "extra_header": "X-Key: hunter3",
    "cookie_file": "cookies.txt",
    "ca_file": "ca.pem",
}


def secrets(request):
    return [request.header(name) for name in ("authorization", "x-key", "cookie") if request.header(name)]


@pytest.fixture
def site(serve, tls):
    Path("cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tlogin\thunter4\n")
    site = serve({}, "127.0.0.1", TwoSchemeSite, tls=tls)
    plain = site.plain = f"http://{site.host}"
    site.routes |= {
        "/robots.txt": lambda r: redirect(f"{plain}/rules.txt") if r.encrypted else robots(""),
        "/rules.txt": robots(f"Sitemap: {plain}/map.xml"),
        "/map.xml": ok(urlset(f"{plain}/listed"), "application/xml"),
        "/": ok(
            f'<a href="{plain}/linked">a</a><a href="/away">b</a><a href="{plain}/locked">c</a>',
            "text/html",
            "Set-Cookie: session=1",
        ),
        "/away": redirect(f"{plain}/landed"),
        "/locked": lambda r: ok() if r.header("authorization") else reply("401 Who"),
        "/*": links("/"),
    }
    return site


@pytest.mark.parametrize("scheme", ["https://", ""])
def test_no_link_redirect_or_sitemap_takes_it_off_https(site, crawled, scheme):
    crawl = crawled(scheme + site.host, **LOGIN)
    plain = {request.target: secrets(request) for request in site.log if not request.encrypted}
    assert plain.keys() >= {"/rules.txt", "/map.xml", "/listed", "/linked", "/landed", "/locked"}
    assert not any("hunter" in secret or "Basic" in secret for found in plain.values() for secret in found)
    assert [request.header("cookie") for request in site.log if request.target == "/linked"] == [None]
    assert all(len(secrets(request)) == 3 for request in site.log if request.encrypted)
    [detail] = column(crawl, "select detail from urls where url = %s", site.plain + "/locked")
    assert f"only if you seed {site.plain}" in detail

    crawl.seed(site.plain + "/locked", refresh=True)
    crawl.run()
    assert column(crawl, "select status from urls where url = %s", site.plain + "/locked") == [200]


def test_a_seed_that_redirects_to_http_does_not_count_as_spelt_so(site, crawled):
    crawled(site.url + "/away", **LOGIN)
    assert [secrets(request) for request in site.log if request.target == "/landed"] == [[]]


def test_a_seed_spelt_http_gets_it(site, crawled):
    crawled(site.plain, **LOGIN)
    assert all(len(secrets(request)) == 3 for request in site.log)


def test_the_browser_keeps_it_off_http_too(site, crawled):
    program("chromium")
    script = f"<script>fetch('{site.plain}/data', {{credentials: 'include', mode: 'no-cors'}})</script>"
    pages = {"/": ok(f'{script}<a href="{site.plain}/app">app</a>'), "/app": ok(script), "/data": ok("1", "text/plain")}
    site.routes = {"/robots.txt": robots("")} | pages
    crawled(site.url, render="always", render_quiet=0.2, **LOGIN)
    plain = [(request.target, secrets(request)) for request in site.log if not request.encrypted]
    assert ("/data", []) in plain and not any(found for _, found in plain)


def test_another_seeds_redirect_does_not_unlock_http(site, serve, crawled):
    other = serve({"/": redirect(f"{site.plain}/landed")}, "127.0.0.1")
    crawled(other.url, site.url + "/linked", **LOGIN)
    assert [secrets(request) for request in site.log if request.target == "/landed"] == [[]]


def test_a_sessions_cookie_is_stored_for_https_alone(site, crawled):
    crawl = crawled(site.url, **LOGIN)
    assert column(crawl, "select split_part(line, E'\\t', 4) from amp_cookie") == ["TRUE"]
