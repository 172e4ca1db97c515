"""URLs, robots.txt and sitemaps: properties, and agreement with other implementations."""

import gzip
import html
import ipaddress
import json
import os
import re
import subprocess
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from protego import Protego

from ampelopsis.policy.traps import repetition, without_noise
from ampelopsis.readers import sitemaps
from ampelopsis.readers.html.markup import Scanner
from ampelopsis.readers.html.reader import read
from ampelopsis.web import http, robots
from ampelopsis.web.urls import domain_of, host_of, is_public, normalize
from harness import program
from mockweb import ok

PIECES = [
    "http:",
    "https://",
    "//",
    "/",
    "\\",
    "..",
    ".",
    "%2e",
    "%",
    "?",
    "#",
    "@",
    ":",
    "[",
    "]",
    " ",
    "\t",
    "\0",
    "é",
]
PIECES += ["a.org", "0x7f.1", ":80", "\ud800", "&", "=", "utm_source=1", ";jsessionid=2", "ß", "xn--"]
references = st.one_of(st.text(), st.lists(st.sampled_from(PIECES), max_size=9).map("".join))


@given(references, st.sampled_from(["utf-8", "cp1251", "cp932", "utf-16-le", "iso2022_jp"]))
def test_normalizing_never_raises_and_is_idempotent(reference, encoding):
    url = normalize(reference, "http://base.org/a/b?c", encoding)
    if url is not None:
        assert normalize(url) == url
        assert re.fullmatch(r"https?://[^/@#]+/[^#\s]*", url) and url.isascii()
        assert without_noise(clean := without_noise(url)) == clean and host_of(clean) == host_of(url)
        assert domain_of(host_of(url)) is not None and repetition(url) != ""


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("a.b.example.co.uk", "example.co.uk"),
        ("me.github.io:81", "me.github.io"),
        ("127.0.3.4:80", "127.0.3.4"),
        ("[::1]", "[::1]"),
    ],
)
def test_registrable_domains(host, domain):
    assert domain_of(host) == domain


def test_private_addresses_in_disguise():
    private = [
        "127.0.0.1",
        "10.0.0.1",
        "169.254.0.1",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ]
    assert [address for address in private if is_public(ipaddress.ip_address(address))] == []
    assert is_public(ipaddress.ip_address("::ffff:8.8.8.8"))


paths = st.text("ab/.?", max_size=6).map("/".__add__)
patterns = st.tuples(st.text("ab/*.?", max_size=5), st.sampled_from(["", "$"])).map(lambda parts: "/" + "".join(parts))


@given(st.lists(st.tuples(st.booleans(), patterns), max_size=6), paths)
def test_robots_takes_the_longest_match_and_allow_wins_a_tie(rules, path):
    text = "User-agent: *\n" + "".join(f"{'Allow' if allow else 'Disallow'}: {pattern}\n" for allow, pattern in rules)
    as_regex = lambda pattern: re.escape(pattern).replace(r"\*", ".*").replace(r"\$", "$")  # noqa: E731
    _, allowed = max(
        [(len(pattern), allow) for allow, pattern in rules if re.match(as_regex(pattern), path)] + [(0, True)]
    )
    assert (robots.parse(text).refusal(path) is None) == allowed


@given(
    st.lists(st.tuples(st.sampled_from(["Allow", "Disallow"]), st.text("ab/é", max_size=3)), max_size=5),
    st.text("ab/é", max_size=4),
)
def test_robots_agrees_with_protego(rules, path):
    text = "User-agent: *\n" + "".join(f"{key}: /x{pattern}\n" for key, pattern in rules)
    url = normalize(f"http://a.org/x{path}")
    assert (robots.parse(text).refusal(url.removeprefix("http://a.org")) is None) == Protego.parse(text).can_fetch(
        url, "ampelopsis"
    )


@given(
    st.lists(
        st.one_of(
            st.binary(max_size=8), st.sampled_from([b"user-agent: *\n", b"disallow:", b"crawl-delay:", b"\n", b"*"])
        )
    )
)
def test_any_bytes_are_a_robots_file(pieces):
    text = robots.to_text(b"".join(pieces))
    assert b"\0" not in text.encode()
    assert 0 <= robots.parse(text).crawl_delay <= robots.MAX_CRAWL_DELAY


def test_a_pattern_of_many_wildcards_does_not_backtrack():
    assert robots.parse(f"User-agent: *\nDisallow: /{'*a' * 200}*b$").refusal("/" + "a" * 5000) is None


@given(
    st.lists(st.text("ab/?&=é<'", max_size=8), max_size=5), st.sampled_from(["", "sm:"]), st.booleans(), st.booleans()
)
def test_a_sitemap_gives_back_its_urls(tails, prefix, cdata, zipped):
    urls = [f"http://a.org/{tail}" for tail in tails]
    image = "<image:image><image:loc>http://a.org/i.png</image:loc></image:image><!-- <loc>http://a.org/no</loc> -->"
    locations = [f"<![CDATA[{url}]]>" if cdata else escape(url) for url in urls]
    entries = "".join(f"<{prefix}url>{image}<{prefix}loc>\n {loc} </{prefix}loc></{prefix}url>" for loc in locations)
    body = f'\n<?xml version="1.0"?><{prefix}urlset>{entries}</{prefix}urlset>'.encode()
    assert sitemaps.read(gzip.compress(body) if zipped else body, "http://a.org/s").pages == list(map(normalize, urls))


@given(
    st.lists(
        st.sampled_from(
            [
                "<url>",
                "<loc>",
                "</loc>",
                "<sitemap>",
                "<![CDATA[",
                "]]>",
                "<!--",
                "&",
                "&#x0;",
                "&#xd800;",
                "http://a.org/",
                "<",
                "\0",
                "\n",
            ]
        )
    )
)
def test_a_broken_sitemap_gives_only_normal_urls(pieces):
    sitemap = sitemaps.read("".join(pieces).encode(), "http://a.org/s")
    assert all(normalize(url) == url for url in sitemap.pages + sitemap.sitemaps)


def test_feeds_are_sitemaps():
    rss = b"<rss><channel><link>http://a.org/</link><item><link>http://a.org/1</link></item></channel></rss>"
    atom = b'<feed><entry><link rel="edit" href="http://a.org/e"/><link href="http://a.org/2?a&amp;b"/></entry></feed>'
    assert [sitemaps.read(feed, "http://a.org/").pages for feed in (rss, atom)] == [
        ["http://a.org/1"],
        ["http://a.org/2?a&b"],
    ]


@given(st.text())
def test_any_header_value_is_understood_or_ignored(value):
    assert 0 <= (http.retry_after({"retry-after": value, "date": value}) or 0) <= http.MAX_WAIT
    assert (http.media_type(value) or "a/b").count("/") == 1


UNTIDY = [
    b'<a href=" a b ">1</a><a href="..\\c?d\\e">2</a><a href=?\xe4&copy=1&copy>3</a><A HREF=x href=y>4',
    b'<table><a href=1><tr><td><a href=2></table><select><option>x</select><p><a href=3><div><a href="/4/%2E%2e/5">',
    b'<base href="/b/c?q"><base href=/no/><a href="">1</a><a href="#f">2</a><a href="//a.invalid:80\\x">3</a>',
    b"<!--><a href=1>--><script><!--<script></script><a href=no>--></script><a href=2><xmp><a href=no></xmp><a/href=3>",
    b'<a href="http://\xe4\xe0.invalid/{}^`\'?{|}^`\'">1</a></html><map><area href=&#x80;></map><a href="&#9731;?&#9731;">',
]
LISTING = """<body><script>
for (let n = 0; n < %d; n++) document.write(`<iframe src="/d/${n}"></iframe>`);
onload = () => document.body.textContent = JSON.stringify(Array.from(frames, f => Array.from(f.document.links, a => a.href)));
</script>"""


def test_links_agree_with_chromium(serve, tmp_path):
    content_type = "text/html; charset=windows-1251"
    site = serve(
        {"/": ok(LISTING % len(UNTIDY)), **{f"/d/{n}": ok(page, content_type) for n, page in enumerate(UNTIDY)}}
    )
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync dump-dom"
    command = [program("chromium"), *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}"]
    command += [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*",
        *["--no-sandbox"] * (os.geteuid() == 0),
        site.url,
    ]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    theirs = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    for n, (page, hrefs) in enumerate(zip(UNTIDY, theirs, strict=True)):
        ours = read(f"{site.url}/d/{n}", {"content-type": content_type}, page, 100).links
        assert {link.url for link in ours} == {href.partition("#")[0] for href in hrefs}


TAGS = ["p", "div", "li", "td", "br", "b", "span", "svg", "template", "title", "script", "iframe", "html", "body", "a"]
FRAGMENTS = st.sampled_from(
    [
        *(f"<{tag}>" for tag in TAGS),
        *(f"</{tag}>" for tag in TAGS),
        "one",
        " two ",
        "&nbsp;",
        "\n",
        "<!-- x -->",
        "<a href=x>",
        "<a href=x#y rel=nofollow>",
        "<a href=z>",
        "<template shadowrootmode=open>",
        "<a xlink:href=s>",
        "<img alt=picture>",
        "<base href=/b/>",
        "<area href=m alt=map>",
        "<meta name=robots content=noindex>",
        "<link rel=canonical href=c>",
        "<iframe src=f>",
    ]
)


@given(st.lists(FRAGMENTS, min_size=1, max_size=25))
def test_a_tree_and_a_stream_of_events_give_the_same(fragments):
    def scanned(max_tree_bytes):
        scanner = Scanner()
        events = scanner.events
        events.reset(1000)
        text = scanner.scan(("<p>" + "".join(fragments)).encode(), max_tree_bytes)
        return text, events.document, events.references, events.base, set(events.directives)

    assert scanned(0) == scanned(10**6)
