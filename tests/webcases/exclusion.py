"""robots.txt by RFC 9309, and sitemaps."""

import gzip

from mockweb import links, ok, raw, redirect, reply, robots, urlset
from webcases.case import Case, spaced


def robots_wildcards_and_longest_match(a, b):
    rules = "User-agent: *\nDisallow: /*?\nAllow: /list?page=\nDisallow: /*.doc$\nDisallow: /thé\nDisallow: /tie\nAllow: /tie\n"
    allowed = ("/a/b", "/list?page=2", "/x.doc.html", "/tie")
    return Case({"/robots.txt": robots(rules), "/": links(*allowed, "/a?x=1", "/x.doc", "/th%C3%A9")}, fetched=allowed)


def robots_server_error_means_wait(a, b):
    down = raw("503 Service Unavailable", "Content-Type: text/html", body=b"<h1>Back soon</h1>")
    routes = {"/robots.txt": [down, robots("User-agent: *\nDisallow: /private\n")], "/": links("/open", "/private")}
    return Case(routes, fetched=("/open",))


def robots_groups_match_the_whole_token_and_merge(a, b):
    rules = "User-agent: amp\nDisallow: /e\n\nUser-agent: AMPELOPSIS\nUser-agent: other\nDisallow: /a\n\n"
    rules += "User-agent: *\nDisallow: /c\n\nUser-agent: ampelopsis\nDisallow: /d\n"
    return Case({"/robots.txt": robots(rules), "/": links("/a", "/c", "/d", "/e")}, fetched=("/c", "/e"))


def crawl_delay_counts_redirects(a, b):
    routes = {"/robots.txt": robots("User-agent: *\nCrawl-delay: 0.7\n"), "/": links("/1", "/2"), "/1": redirect("/3")}
    return Case(routes, fetched=("/1", "/2", "/3"), check=spaced(0.7))


def sitemaps_zipped_once_twice_or_in_name_only(a, b):
    """Sitemaps that robots.txt names are read by default."""
    routes = {
        "/robots.txt": robots("".join(f"Sitemap: {a}/{n}.xml.gz\n" for n in (1, 2, 3))),
        "/": ok(),
        "/1.xml.gz": ok(gzip.compress(urlset(f"{a}/p1")), "application/octet-stream"),
        "/2.xml.gz": ok(
            gzip.compress(gzip.compress(urlset(f"{a}/p2"))), "application/x-gzip", "Content-Encoding: gzip"
        ),
        "/3.xml.gz": ok(urlset(f"{a}/p3"), "application/xml"),
    }
    return Case(routes, fetched=("/p1", "/p2", "/p3"), optional=tuple(routes))


def sitemap_with_padding_cdata_and_a_bare_ampersand(a, b):
    """A malformed entry may be skipped, but never fetched in a mangled form, and costs only itself."""
    locs = (f"\n  {a}/p1\n", f"<![CDATA[{a}/p2?a=1&b=2]]>", f"{a}/p3?a=1&b=2", f"{a}/p4?a=1&amp;b=2")
    routes = {"/robots.txt": robots(f"Sitemap: {a}/s.xml\n"), "/": ok(), "/s.xml": ok(urlset(*locs), "application/xml")}
    return Case(routes, fetched=("/p1", "/p2?a=1&b=2", "/p4?a=1&b=2"), optional=("/s.xml", "/p3?a=1&b=2"))


def plain_text_sitemap(a, b):
    listing = ok(f"\ufeff{a}/p1\r\n\r\n{a}/p2?a=1&b=2\r\n{a}/thé", "text/plain")
    routes = {"/robots.txt": robots(f"Sitemap: {a}/urls.txt\n"), "/": ok(), "/urls.txt": listing}
    return Case(routes, fetched=("/p1", "/p2?a=1&b=2", "/th%C3%A9"), optional=("/urls.txt",))


def robots_with_a_bom_and_old_line_ends(a, b):
    rules = b"\xef\xbb\xbfUSER-AGENT : * # all\rdisallow:/a\rDisallow: /caf\xe9\r\rDisallow: /%7Eb\x00\rDisallow: /%7ec"
    return Case({"/robots.txt": robots(rules), "/": links("/a", "/caf%E9", "/~c", "/d")}, fetched=("/d",))


def robots_behind_redirects(a, b):
    routes = {"/robots.txt": redirect("/r1"), **{f"/r{n}": redirect(f"/r{n + 1}") for n in range(1, 5)}}
    routes |= {"/r5": robots("User-agent: *\nDisallow: /no"), "/": links("/no", "/yes")}
    return Case(routes, fetched=("/r5", "/yes"), optional=("/r*",))


def robots_that_is_forbidden_or_html_allows_all(a, b):
    return Case({"/robots.txt": reply("403 Forbidden", body="Disallow: /"), "/": links("/a")}, fetched=("/a",))


def robots_that_stays_down_closes_the_site(a, b):
    def nothing_else(log):
        return None if {request.target for request in log} == {"/robots.txt"} else "a page was requested"

    return Case({"/robots.txt": reply("500 Oops")}, outcomes={"/": "failed robots_unavailable"}, check=nothing_else)


def robots_past_its_size_limit(a, b):
    rules = "User-agent: *\nDisallow: /early\n" + "# padding\n" * 400_000 + "Disallow: /late\n"
    return Case({"/robots.txt": robots(rules), "/": links("/early", "/late")}, fetched=("/late",))


def sitemap_index_that_names_itself(a, b):
    entries = "".join(
        f"<sitemap><loc>{loc}</loc></sitemap>" for loc in (f"{a}/i.xml", f"{a}/s.xml", f"{b}/s.xml", f"{a}/gone.xml")
    )
    routes = {
        "/robots.txt": robots("Sitemap: /i.xml"),
        "/": ok(),
        "/i.xml": ok(f"<sitemapindex>{entries}</sitemapindex>", "text/xml"),
        "/s.xml": ok(urlset(f"{a}/p", f"{b}/p"), "text/html"),
    }
    return Case(routes, fetched=("/i.xml", "/s.xml", "/p", "/gone.xml"), max_requests=6)


def sitemap_as_a_seed(a, b):
    return Case({"/s.xml": ok(urlset(f"{a}/p"), "application/xml")}, seeds=("/s.xml",), fetched=("/p",))


def sitemap_with_entities_of_its_own(a, b):
    doctype = '<!DOCTYPE x [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;"><!ENTITY f SYSTEM "file:///etc/hostname">]>'
    body = doctype.encode() + urlset(f"{a}/&b;", f"{a}/&f;", f"{a}/p")
    return Case(
        {"/robots.txt": robots(f"Sitemap: {a}/s.xml"), "/s.xml": ok(body, "text/xml")}, fetched=("/s.xml", "/p")
    )
