"""What is in the crawl, and what happens when that changes."""

from pathlib import Path

import pytest

from harness import column, finished, outcomes, until
from mockweb import links, ok, redirect, reply, robots, slowly, tree, urlset


def test_scope_is_closed_until_a_host_is_seeded(serve, crawled):
    other = serve({"/x": ok(), "/": ok()})
    site = serve({"/": links(other.url + "/x")})
    assert outcomes(crawled(site.url), other) == {"/x": "skipped off_scope"}
    assert other.log == []
    assert outcomes(crawled(other.url), other) == {"/x": "fetched", "/": "fetched"}


def test_match_domain(serve, crawled):
    site = serve({}, "127.0.0.1")
    home, sibling, stranger = (f"http://{name}.localhost:{site.port}" for name in ("www.vine", "shop.vine", "oak"))
    site.routes = {"/": links(sibling + "/a", stranger + "/b"), "/a": ok()}
    crawled(home, allow_private=True)
    assert site.targets == ["/"]
    crawled(match_domain=True)
    assert site.targets == ["/", "/a"]


def test_match_path(serve, crawled):
    site = serve({"/docs/start": links("a", "sub/b", "/docs2/c", "/blog/d"), "/*": ok()})
    crawl = crawled(site.url + "/docs/start", match_path=True)
    assert sorted(site.targets) == ["/docs/a", "/docs/start", "/docs/sub/b"]
    assert outcomes(crawl, site)["/docs2/c"] == "skipped off_scope"
    crawled(site.url + "/blog/")
    assert sorted(site.targets[3:]) == ["/blog/", "/blog/d"]
    crawled(match_path=False)
    assert site.targets[5:] == ["/docs2/c"]


def test_patterns_spare_the_seed_and_apply_to_redirects(serve, crawled):
    site = serve({"/": links("/Shop/1", "/shop/cart", "/blog", "/shop/go"), "/shop/go": redirect("/about"), "/*": ok()})
    crawl = crawled(site.url, url_whitelist_rx="/shop/", url_blacklist_rx="CART")
    assert sorted(site.targets) == ["/", "/Shop/1", "/shop/go"]
    assert {outcomes(crawl, site)[path] for path in ("/shop/cart", "/blog", "/about")} == {"skipped filtered"}
    crawled(url_whitelist_rx=None)
    assert sorted(site.targets[3:]) == ["/about", "/blog"]


def test_narrowing_applies_to_what_is_already_queued(serve, open_crawl, crawled):
    site = serve({"/*": ok()})
    open_crawl().seed(site.url + "/keep", site.url + "/drop")
    crawled(url_blacklist_rx="drop")
    assert site.targets == ["/keep"]


def test_types_sizes_and_lengths(serve, crawled):
    long = "/" + "x" * 100
    site = serve({"/": links("/pdf", "/png", "/big", long), "/pdf": ok("%PDF", "application/pdf"), long: ok()})
    site.routes |= {"/png": ok("PNG", "image/png"), "/big": ok("x" * 2000)}
    crawl = crawled(site.url, mime_whitelist="image/*", max_body_size="1kB", max_url_len=100)
    expected = {"/": "fetched", "/png": "fetched", "/pdf": "skipped mime_type", "/big": "failed too_large"}
    assert outcomes(crawl, site) == expected | {long: "skipped url_too_long"}
    crawl = crawled(mime_whitelist="*", max_body_size="2kB", max_url_len=200)
    assert set(outcomes(crawl, site).values()) == {"fetched"}


def test_max_depth_and_raising_it(serve, crawled):
    site = serve(tree(3))
    assert crawled(site.url, max_depth=1).status().pages == 11
    assert crawled(max_depth=2).status().pages == 111
    assert len(site.targets) == 111


def test_a_short_route_found_late_still_counts(serve, crawled):
    """The long way reaches /hub at the limit. The slow page then shows that /hub is nearer."""
    site = serve({"/": links("/slow", "/1"), "/1": links("/2"), "/2": links("/3"), "/3": links("/hub")})
    site.routes |= {"/hub": links("/go"), "/go": redirect("/a"), "/a": links("/b"), "/b": links("/c")}
    site.routes["/slow"] = lambda _: until(lambda: "/hub" in site.targets) and slowly(0.5, links("/hub"))(_)
    crawl = crawled(site.url, max_depth=4)
    found = outcomes(crawl, site)
    assert (found["/b"], found["/c"]) == ("fetched", "skipped too_deep")
    assert column(crawl, "select found_on from urls where url = %s", site.url + "/hub") == [site.url + "/slow"]


def test_a_nearer_seed_passes_its_depth_down(serve, crawled):
    site = serve({"/0": links("/1"), "/1": links("/go"), "/go": redirect("/2"), "/2": links("/3"), "/3": links("/4")})
    assert outcomes(crawled(site.url + "/0", max_depth=2), site)["/3"] == "skipped too_deep"
    found = outcomes(crawled(site.url + "/1"), site)
    assert (found["/3"], found["/4"]) == ("fetched", "skipped too_deep")


def test_page_limit_is_exact_across_workers_and_can_be_raised(serve, cli, watcher):
    sites = [serve({"/3*": reply("404 Not Found"), "/4": redirect("/40"), **tree(2)}) for _ in range(6)]
    cli("seed", "--set", "page_limit=137", *(site.url for site in sites))
    for worker in [cli.start(stage) for stage in ("download", "download", "download", "parse", "parse")]:
        finished(worker)
    assert column(watcher, "select count(*) from pages") == [137]
    assert watcher.status().complete
    assert "stopped at page_limit" in cli("crawl", "--set", "page_limit=300").stdout
    assert column(watcher, "select count(*) from pages") == [300]
    assert all(len(site.targets) == len(set(site.targets)) for site in sites)


def test_a_host_has_its_own_settings(serve, crawled):
    limited, shallow, plain = (serve(tree(2)) for _ in range(3))
    Path("ampelopsis.ini").write_text(f"[host:{limited.host}]\npage_limit = 5\n[host:{shallow.host}]\nmax_depth = 1\n")
    crawled(limited.url, shallow.url, plain.url)
    assert [len(site.targets) for site in (limited, shallow, plain)] == [5, 11, 111]


def test_a_seed_that_redirects_within_its_domain_brings_the_host_in(serve, crawled):
    site = serve({}, "127.0.0.1")
    bare, www = f"vine.localhost:{site.port}", f"www.vine.localhost:{site.port}"
    site.routes = {"/": redirect(f"http://{www}/home", "301 Moved", "Set-Cookie: a=1; Domain=vine.localhost")}
    site.routes |= {"/home": links("/more", "/not"), "/more": ok()}
    Path("ampelopsis.ini").write_text(f"[host:{bare}]\nuser_agent = Mine\nurl_blacklist_rx = not$\nallow_private = on")
    crawl = crawled(f"http://{bare}")
    assert site.targets == ["/", "/home", "/more"]
    assert (site.log[-1].header("user-agent"), site.log[-1].header("cookie")) == ("Mine", "a=1")
    crawl.pause(bare)
    assert column(crawl, "select host from hosts where paused order by 1") == [bare, www]


def test_a_bare_host_falls_back_to_http_and_is_seeded_once(serve, crawled):
    site = serve({"/": ok()})
    crawl = crawled(site.host)
    assert crawl.seed(site.host) == 0
    assert crawl.sql("select url, state from urls") == [{"url": site.url + "/", "state": "fetched"}]


def test_robots_file_stands_in(serve, crawled):
    site = serve({"/robots.txt": robots("User-agent: *\nDisallow: /"), "/": links("/a", "/b")})
    assert outcomes(crawled(site.url), site) == {"/": "skipped robots"}
    Path("mine.txt").write_text("User-agent: *\nDisallow: /b")
    Path("ampelopsis.ini").write_text(f"[host:{site.host}]\nrobots_file = mine.txt")
    crawled()
    assert site.targets == ["/", "/a"]


def test_a_sitemap_that_is_html_is_crawled_as_a_page(serve, crawled):
    named = robots("Sitemap: /sitemap.xml\nSitemap: /soft.xml")
    routes = {"/robots.txt": named, "/sitemap.xml": redirect("/en/"), "/": links("/start"), "/start": links("/en/")}
    site = serve(routes | {"/en/": ok("<html><a href=/behind>on</a>"), "/*": ok("<!DOCTYPE html><p>Nothing here.")})
    crawl = crawled(site.url)
    assert column(crawl, "select url from pages order by 1") == [
        site.url + p for p in ("/", "/behind", "/en/", "/start")
    ]
    assert outcomes(crawl, site)["/soft.xml"] == "skipped mime_type"


def test_a_sitemap_outlives_a_maintenance_page(serve, crawled):
    answers = [ok(urlset("/a"), "text/xml"), ok("<html>Back soon"), ok(urlset("/a", "/b"), "text/xml")]
    site = serve({"/robots.txt": robots("Sitemap: /map.php"), "/map.php": answers, "/*": ok()})
    crawl = crawled(site.url)
    crawl.recrawl()
    crawl.recrawl()
    assert column(crawl, "select url from pages order by 1") == [site.url + path for path in ("/", "/a", "/b")]


def test_sitemaps_can_be_turned_off_and_on(serve, crawled):
    site = serve({"/robots.txt": robots("Sitemap: /s.txt"), "/": ok(), "/s.txt": ok("/p", "text/plain")})
    crawled(site.url, sitemaps=False)
    assert site.targets == ["/"]
    crawled(sitemaps=True)
    assert site.targets == ["/", "/s.txt", "/p"]


@pytest.mark.parametrize("later", [False, True])
def test_check_external_asks_once_and_goes_no_further(serve, crawled, later):
    far = serve({"/robots.txt": robots("User-agent: *\nDisallow: /shut\nSitemap: /s.xml"), "/alive": links("/onward")})
    far.routes |= {"/down": reply("503 Busy"), "/moved": redirect("/dead")}
    paths = ("/alive", "/down", "/moved", "/shut")
    site = serve({"/": links("/2", *(far.url + path for path in paths)), "/2": links(far.url + "/alive")})
    if later:
        crawled(site.url)
    crawl = crawled(site.url, check_external=True, allow_private=True, extra_header="X-Key: 1")
    assert sorted(far.targets) == ["/alive", "/dead", "/down", "/moved"]
    assert not any(request.header("x-key") for request in far.log)
    assert column(crawl, "select target_url from broken_links order by 1") == [far.url + "/down", far.url + "/moved"]
    assert column(crawl, "select distinct host from pages union select host from hosts") == [site.host]
    crawled(far.url + "/alive", extra_header="X-Key: 1")
    assert "/onward" in far.targets


def test_a_host_that_was_not_named_may_not_be_private(serve, crawled):
    inner = serve({"/*": ok()}, "127.0.0.1")
    hosts = [f"{name}:{inner.port}" for name in ("127.0.0.1", "localhost", "[::ffff:7f00:1]", "a.localhost")]
    site = serve({"/": links(*(f"http://{host}/" for host in hosts))})
    sly = serve({"/robots.txt": redirect(inner.url + "/robots.txt"), "/": ok()})
    crawl = crawled(site.url, sly.url, check_external=True)
    assert column(crawl, "select reason from urls where host = any (%s)", hosts) == ["private_address"] * 4
    assert outcomes(crawl, sly) == {"/": "skipped private_address"}
    assert inner.log == []


def test_honest_pagination_is_followed_to_its_end(serve, crawled):
    def page(request):
        number = int(request.target.partition("=")[2])
        return links(*[f"?page={number + 1}"] * (number < 2200))

    site = serve({"/list*": page})
    assert crawled(site.url + "/list?page=1").status().pages == 2200


def test_a_depth_limit_that_comes_late_counts_by_the_shortest_route(serve, crawled):
    site = serve({f"/{n}": links(f"/{n + 1}") for n in range(9)})
    crawled(site.url + "/0", page_limit=4)
    crawled(site.url + "/2")
    found = outcomes(crawled(page_limit=100, max_depth=3), site)
    assert found == {f"/{n}": "fetched" for n in range(6)} | {"/6": "skipped too_deep"}
