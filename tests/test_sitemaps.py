"""Where sitemaps are found: by a guess, on another host, and as seeds."""

import pytest

from harness import column
from mockweb import links, ok, redirect, reply, robots, urlset


def test_a_wrong_guess_leaves_no_trace(serve, crawled):
    answers = [reply("404 Not Found"), reply("503 Busy"), ok("<html>Not here"), ok("No", "text/plain"), b"junk\r\n"]
    answers += [redirect("/"), redirect("/home"), redirect("/sitemap.xml")]
    sites = [serve({"/": ok(), "/sitemap.xml": answer}) for answer in answers]
    crawl = crawled(*(site.url for site in sites))
    assert [sorted(site.targets) for site in sites] == [["/", "/sitemap.xml"]] * len(sites)
    assert set(column(crawl, "select url from urls union select url from fetches")) == {
        site.url + "/" for site in sites
    }
    assert column(crawl, "select max(trouble) from amp_host") == [0]
    assert crawl.verify().problems == []


def test_the_guess_follows_a_redirect_and_obeys_robots(serve, crawled):
    routes = {"/*": ok()}
    moved = serve({"/sitemap.xml": redirect("/index.xml"), "/index.xml": ok(urlset("/orphan"), "text/xml")} | routes)
    shut = serve({"/robots.txt": robots("User-agent: *\nDisallow: /site"), "/sitemap.xml": ok()} | routes)
    named = serve({"/robots.txt": robots("Sitemap: /s.xml"), "/sitemap.xml": ok()} | routes)
    crawled(moved.url, shut.url, named.url)
    assert "/orphan" in moved.targets
    assert "/sitemap.xml" not in shut.targets + named.targets


def test_a_link_to_a_missing_sitemap_is_still_broken(serve, crawled):
    site = serve({"/": links("/sitemap.xml")})
    assert column(crawled(site.url), "select target_url from broken_links") == [site.url + "/sitemap.xml"]


@pytest.mark.parametrize("allow_private", [True, False])
def test_a_sitemap_on_another_host(serve, crawled, allow_private):
    store, site = serve({}), serve({"/": ok(), "/orphan": ok()})
    site.routes["/robots.txt"] = robots(f"Sitemap: {store.url}/index.xml\nSitemap: {store.url}/shut.xml")
    store.routes |= {
        "/robots.txt": robots("User-agent: *\nDisallow: /shut\nSitemap: /own.xml"),
        "/index.xml": ok("<sitemapindex><sitemap><loc>/part.xml</loc></sitemap></sitemapindex>", "text/xml"),
        "/part.xml": ok(urlset(site.url + "/orphan", store.url + "/page"), "text/xml"),
    }
    crawl = crawled(site.url, allow_private=allow_private)
    assert (store.targets, site.targets) == (
        (["/index.xml", "/part.xml"], ["/", "/orphan"]) if allow_private else ([], ["/"])
    )
    assert column(crawl, "select host from hosts") == [site.host]


def test_a_paged_feed_as_a_seed(serve, crawled):
    def feed(request):
        n = int(request.target.partition("=")[2])
        entry = f'<entry><link href="post{n}"/></entry>' * (n < 25)
        return ok(f'<feed><link rel="next" href="?page={n + 1}"/>{entry}</feed>', "application/atom+xml")

    site = serve({"/feed*": feed, "/post*": ok()})
    assert crawled(site.url + "/feed?page=0").status().pages == 25
