"""The links, metadata and text of an HTML page."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampelopsis import readers
from ampelopsis.readers.html.markup import Scanner


def read(markup, headers=None, max_links=100):
    body = markup.encode() if isinstance(markup, str) else markup
    return readers.read(
        "text/html", "http://a.org/b/c", {"content-type": "text/html"} | (headers or {}), body, max_links
    )


@pytest.mark.parametrize(
    ("markup", "links"),
    [
        ('<a href="d#x"> Two <b>words</b> </a>', [("http://a.org/b/d", "Two words", False)]),
        ('<a href=d>one</a><base href="/e/">', [("http://a.org/e/d", "one", False)]),
        ('<a href=d><img alt="Logo"></a>', [("http://a.org/b/d", "Logo", False)]),
        ('<a href=d rel="ugc NoFollow">one</a>', [("http://a.org/b/d", "one", True)]),
        ('<a href=d rel=nofollow></a><a href="./d">two</a>', [("http://a.org/b/d", "two", False)]),
        ("<meta name=robots content=nofollow><a href=d>one</a>", [("http://a.org/b/d", "one", True)]),
        ('<a href="#">x</a><a href="mailto:me@a.org">y</a><!-- <a href=d> --><script>"<a href=e>"</script>', []),
    ],
)
def test_links(markup, links):
    assert [(link.url, link.anchor, link.nofollow) for link in read(markup).links if link.kind == "link"] == links


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<h1>One</h1><p>two  <b>th</b>ree<p>four", "One\ntwo three\nfour"),
        ("<title>no</title><style>no</style><p>a &amp; b<script>no</script>", "a & b"),
        (b"<meta charset=windows-1251><p>\xe4\xe0", "да"),
        ("<p>é".encode("utf-16"), "é"),
        ("", ""),
    ],
)
def test_text(markup, text):
    assert read(markup).text == text


@pytest.mark.parametrize(
    ("header", "noindex"),
    [
        ("noindex", True),
        ("NONE", True),
        ("otherbot: noindex", False),
        ("ampelopsis: nofollow, noindex", True),
        ("max-snippet: 5, noindex", True),
    ],
)
def test_x_robots_tag(header, noindex):
    assert read("<p>x", {"x-robots-tag": header}).noindex == noindex


def test_metadata():
    page = read(
        '<html lang=cs><title> A\n title </title><meta name=Description content="About"><link rel=canonical href=/d>'
    )
    assert (page.title, page.description, page.lang, page.canonical) == ("A title", "About", "cs", "http://a.org/d")


def test_headers_hold_links_too():
    page = read("<p>x", {"refresh": "0; url=/next", "link": '</d>; rel="canonical"'})
    assert [link.url for link in page.links] == ["http://a.org/next", "http://a.org/d"]


def test_links_past_the_limit_are_dropped_and_flagged():
    pages = [read("<a href=1></a><a href=2></a><a href=3></a>", max_links=limit) for limit in (2, 3)]
    assert [(len(page.links), page.too_many_links) for page in pages] == [(2, True), (3, False)]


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
