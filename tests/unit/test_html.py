"""The links, metadata and text of an HTML page."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from turbohtml import Element, Text

from ampelopsis import readers
from ampelopsis.readers.html import text, tree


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
        ("<p>a\nb<pre>if c:\n\n\t<b>d</b>  e \n</pre><pre> f<br>g</pre>h", "a b\nif c:\n\td  e\n f\ng\nh"),
        ("<pre>a\n<pre>b\nc</pre></pre><pre> \n</pre>", "a\nb\nc"),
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


TAGS = [
    "p",
    "div",
    "li",
    "td",
    "br",
    "b",
    "span",
    "svg",
    "template",
    "title",
    "script",
    "iframe",
    "html",
    "body",
    "a",
    "table",
    "select",
    "math",
    "frameset",
]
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


def walk(node):
    """The text of a tree, the slow and plain way, with | between blocks."""
    if isinstance(node, Text):
        return node.data
    if isinstance(node, Element) and (node.tag == "iframe" or node.matches(text.UNSHOWN)):
        return ""
    inner = "".join(map(walk, node.children))
    return f"|{inner}|" if isinstance(node, Element) and node.tag in text.BLOCKS else inner


@given(st.lists(FRAGMENTS, min_size=1, max_size=25))
def test_the_text_is_that_of_a_plain_walk_of_the_tree(fragments):
    markup = "".join(fragments)
    lines = (" ".join(line.split()) for line in walk(tree.parse(markup)).split("|"))
    assert read(markup).text == "\n".join(filter(None, lines))


@given(st.lists(FRAGMENTS | st.sampled_from("<>&\"'=/!-\0\r") | st.text(max_size=3), max_size=40))
def test_any_markup_can_be_read_and_cut_without_loss(fragments):
    markup = "".join(fragments)
    assert "\0" not in read(markup).text
    assert "".join(tree._pieces("<p>" + markup)) == "<p>" + markup


@pytest.mark.parametrize(
    ("markup", "words", "targets"),
    [
        ("<p>Nicholas<!-- --> <!-- -->Collins", "Nicholas Collins", []),
        ("<table>stray<tr><td>cell</table>", "stray\ncell", []),
        ("<b>one<p>two</b>three", "one\ntwothree", []),
        ("one</br>two</html>three", "one\ntwothree", []),
        ("<template><a href=/{{x}}>no</a></template><noscript><a href=/n>yes</a></noscript>", "yes", ["/n"]),
        ("<div><template shadowrootmode=open><a href=/s>in</a></template></div>", "in", ["/s"]),
        ("a<span><template shadowrootmode=open>b<i>c</i><!-- -->d</template>e</span>f", "abcdef", []),
        ("<textarea><a href=/no></textarea><iframe><a href=/no>x</a></iframe>", "<a href=/no>", []),
        ("<svg><style><a href=/svg>a</a></style><a xlink:href=/x>b</a></svg>", "b", ["/x"]),
    ],
)
def test_markup_is_read_as_a_browser_reads_it(markup, words, targets):
    page = read(markup)
    assert (page.text, [link.url.removeprefix("http://a.org") for link in page.links]) == (words, targets)


def test_an_empty_script_in_xhtml_ends_where_it_starts():
    page = read(
        '<title/><script src="a/b.js"/><p>one<br/>two <a id="x"/>three', {"content-type": "application/xhtml+xml"}
    )
    assert page.text == "one\ntwo three"


@pytest.mark.parametrize(
    "row",
    [
        "<p>row {n} <a href=/{n} title='a > <p>'>link</a>",
        "<tr><td>row {n}<td><a href=/{n}>link</a>",
        "<li><script>'<p>no'</script><!-- <p>no -->row {n} <a href=/{n}>link</a>",
    ],
)
def test_a_page_in_pieces_gives_what_it_would_whole(row, monkeypatch):
    markup = "<title>T</title>" + "<table>" * row.startswith("<tr") + "".join(row.format(n=n) for n in range(22_000))
    assert len(list(tree._pieces(markup))) > 1
    in_pieces = read(markup, max_links=50_000)
    monkeypatch.setattr(tree, "is_one_piece", lambda _: True)
    assert in_pieces == read(markup, max_links=50_000) and len(in_pieces.links) == 22_000


@pytest.mark.parametrize(
    "start",
    [
        "<div>" * 20_000,
        "<b>" * 20_000,
        "<p " + " ".join(f"a{n}=1" for n in range(100_000)) + ">",
        f"<img src='{'x' * 7_000_000}'>",
    ],
    ids=["deep", "formatting", "attributes", "value"],
)
def test_what_follows_hostile_markup_is_still_read(start):
    page = read(start + "<a href=/end>end</a>")
    assert ([link.url for link in page.links], page.text) == (["http://a.org/end"], "end")


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(tree, "PIECE_SIZE", 10_000)
    monkeypatch.setattr(tree, "PIECE_TAGS", 100)


@pytest.mark.parametrize(
    "frame", ["{}", "<pre>{}</pre>", "<textarea>{}</textarea>", "<textarea>{}", "<xmp a='>'>{}</xmp>", "<plaintext>{}"]
)
def test_text_longer_than_a_piece_keeps_every_word(frame, small_pieces):
    words = [f"word{n}" for n in range(9000)]
    assert read(frame.format(" ".join(words))).text.split() == words


@pytest.mark.parametrize("start", ["<!--", "<script>", "<a href='"])
def test_a_long_page_of_one_unfinished_token_is_empty(start, small_pieces):
    page = read(start + "x" * 20_000, {"link": "</next>; rel=next"})
    assert (page.text, [link.url for link in page.links]) == ("", ["http://a.org/next"])


def test_a_tag_at_the_edge_of_a_piece_is_not_split(small_pieces):
    page = read("x " * 4999 + "x<a href=/edge>" + " y" * 9000)
    assert [link.url for link in page.links] == ["http://a.org/edge"]


def test_a_base_in_a_later_piece_holds_for_the_whole_page(small_pieces):
    page = read("<a href=d>one</a>" + "<p>words" * 5000 + "<base href=/e/>")
    assert [link.url for link in page.links] == ["http://a.org/e/d"]


def test_the_first_base_holds_though_it_is_empty():
    assert read('<base href=""><base href=/e/><a href=d>').links[0].url == "http://a.org/b/d"


def test_links_on_an_enormous_base_are_cut_short(monkeypatch):
    monkeypatch.setattr("ampelopsis.readers.html.links.MAX_BASE_WORK", 100_000)
    page = read(f"<base href=/{'x' * 9000}/>" + "".join(f"<a href=../{n}></a>" for n in range(50)))
    assert page.too_many_links and len(page.links) == 11


def test_a_relative_reference_that_holds_a_url_follows_its_folder():
    for folder in ("one", "two"):
        assert read(f"<base href=/{folder}/><a href='r?u://x'>").links[0].url == f"http://a.org/{folder}/r?u://x"


def test_every_empty_element_of_a_long_xhtml_page_is_closed():
    _, markup = tree.decode(b'<a id="x"/>' * 30_000, "application/xhtml+xml", "http://a.org/")
    assert markup == '<a id="x"></a>' * 30_000
