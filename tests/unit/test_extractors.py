"""The [extract:NAME] sections, and the built-in extractors."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from ampelopsis import readers
from ampelopsis.readers import assets
from ampelopsis.readers.extractors import Extractor
from ampelopsis.readers.page import Page

SHOP = '<h1> Shop </h1><ul><li id=a><a href="/1">One</a><i>x</i><i>y</i><li id=b><a href="/2">Two</a></ul>'


def page_of(markup):
    return Page(
        url="http://a.org/shop/",
        host="a.org",
        status=200,
        content_type="text/html",
        headers={},
        depth=0,
        fetched_at=datetime(2020, 1, 1, tzinfo=UTC),
        title=None,
        description=None,
        lang=None,
        text=None,
        body=markup.encode(),
    )


def records(markup, section, name="mine"):
    return list(Extractor(name, section).records(page_of(markup)))


@pytest.mark.parametrize(
    ("section", "found"),
    [
        ({"name": "h1", "price": ".price"}, [{"name": "Shop", "price": None}]),
        ({"links[]": "a::attr(href)"}, [{"links": ["/1", "/2"]}]),
        ({"each": "li", "id": "::attr(id)", "tags[]": "i"}, [{"id": "a", "tags": ["x", "y"]}, {"id": "b", "tags": []}]),
        ({"each": "//li", "link": "./a/@href"}, [{"link": "/1"}, {"link": "/2"}]),
        ({"each": "li", "tag": "i::text"}, [{"tag": "x"}]),
        ({"match": "/SHOP/", "name": "h1"}, [{"name": "Shop"}]),
        ({"match": "/blog/", "name": "h1"}, []),
    ],
)
def test_selectors(section, found):
    assert records(SHOP, section) == found


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({}, "it has no field"),
        ({"a": "h1["}, "a is not valid CSS"),
        ({"a": "//h1["}, "a is not valid XPath"),
        ({"a": "h1::before"}, "pseudo-elements"),
        ({"a": "p", "a[]": "p"}, "one name"),
        ({"a": "p", "@key": "b"}, "@key names b"),
        ({"a": "p", "@key": "a,"}, "each of its fields once"),
    ],
)
def test_bad_sections(section, message):
    with pytest.raises(ValueError, match=message):
        Extractor("mine", section)


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ('{"a": 1}', [{"a": 1}]),
        ('[{"a": 1}, 2]', [{"a": 1}]),
        ('{"@graph": [{"a": 1}, {"b": 2}]}', [{"a": 1}, {"b": 2}]),
        ('//<![CDATA[\n{"a": 1};//]]>', [{"a": 1}]),
    ],
)
def test_jsonld(script, found):
    assert records(f'<script type="application/ld+json">{script}</script>', {}, "jsonld") == found


def test_opengraph_keeps_the_first_of_each():
    markup = "<meta property=og:title content=A><meta property=og:title content=B><meta name=author content=C>"
    assert records(markup, {}, "opengraph") == [{"og:title": "A"}]


@pytest.mark.parametrize(
    ("markup", "selector", "found", "needs_lxml"),
    [
        ("<p class=A>1</p><p class=a>2</p>", "P.a", ["2"], False),
        ("<input type=TEXT id=1><input type=text id=2>", "[type=text]::attr(ID)", ["2"], False),
        ("<a href>1</a><a>2</a>", "a::attr(href)", [""], False),
        ("<h2>1</h2>\r\n<h1>é\r\n2<script>x</script></h1>", "h1, h2", ["1", "é\n2"], False),
        ("<ol><li>1</li><li>2</li></ol>", "li:nth-child(even)", ["2"], False),
        ("<div><noscript><p>1</p></noscript></div>", "div p", ["1"], False),
        ("<table><tr><td>1</td></tr></table>", "tr > td", ["1"], False),
        ("<table><tr><td>1</td></tr></table>", "table > tr", ["1"], True),
        ("<table><tr><td>1</td></tr></table>", "tbody td", [], True),
        ("<table>1<tbody></tbody></table>", "table", ["1"], True),
        ("<td class=a>1</td>", ".a", ["1"], True),
        ("<p><span><div>1</div></span></p>", "p div", ["1"], True),
        ("<h1>1<p>2</p></h1>", "h1", ["1"], True),
        ("<p><a href=1>x<p>y", "a::attr(href)", ["1"], True),
        ("<div><template><p>1</p></template></div>", "div", ["1"], True),
        ("<div>1<pre>\n2</pre></div>", "div", ["1\n2"], True),
        ("<picture><source><img src=1></picture>", "picture > img::attr(src)", [], True),
        ("<svg viewBox=1></svg>", "svg::attr(viewBox)", ["1"], True),
        ("<input checked>", "input::attr(checked)", ["checked"], True),
        ("<script src=a /><p>1</p>", "p", ["1"], True),
        ("<p>1</p><p>2</p>", "p:contains('2')", ["2"], True),
    ],
)
def test_css_finds_what_is_in_the_lxml_tree(markup, selector, found, needs_lxml):
    page = page_of(markup)
    assert list(Extractor("mine", {"v[]": selector}).records(page)) == ([{"v": found}] if found else [])
    assert ("html" in vars(page)) == needs_lxml


@pytest.mark.parametrize(
    ("markup", "needs_lxml"),
    [
        ("<p>1</p><div><p>2</div></p>", False),
        ("<table><tr><td><p>1</p></td></tr><p>2</p></table>", True),
    ],
)
def test_the_first_match_is_the_first_in_the_markup(markup, needs_lxml):
    page = page_of(markup)
    assert list(Extractor("mine", {"v": "p"}).records(page)) == [{"v": "1"}]
    assert ("html" in vars(page)) == needs_lxml


def test_a_key_is_no_field():
    section = {"@Key": "name , id", "name": "h1", "id": "li::attr(id)"}
    assert records(SHOP, section) == [{"name": "Shop", "id": "a"}]


def test_a_field_starts_at_its_row():
    page = page_of("<ul><li id=1><a>x</a></li></ul>")
    section = {"each": "li", "own": "li", "in": "li > a", "above": "ul a", "id": "::attr(id)"}
    assert list(Extractor("mine", section).records(page)) == [{"own": "x", "in": "x", "above": None, "id": "1"}]
    assert "html" not in vars(page)


def test_no_row_is_lost_or_doubled_when_lxml_takes_over():
    markup = "<div>1</div><div><pre>2</pre></div><div>3</div>"
    assert records(markup, {"each": "div", "v": "div"}) == [{"v": "1"}, {"v": "2"}, {"v": "3"}]


def test_the_trees_agree_on_any_element_in_any_other():
    tags = """a address article b big blockquote button caption center dd dir div dl dt em fieldset font form h1 h6 hr i
    img label legend li menu noscript ol optgroup option p s section select small source span strike svg table tbody td
    title tr tt u ul wbr"""
    extractor = Extractor("mine", {"text[]": "#o", "inside[]": "#o *::attr(id)", "any[]": "[id]::attr(id)"})
    for outer in tags.split():
        for inner in tags.split():
            markup = f"<body><{outer} id=o>1<{inner} id=i>2</{inner}>3</{outer}>4"
            by_lxml = page_of(markup)
            assert by_lxml.html is not None
            assert list(extractor.records(page_of(markup))) == list(extractor.records(by_lxml)), markup


@pytest.mark.parametrize(
    "markup",
    [
        SHOP,
        "<html lang=de-CH><base href=../x/><title>A</title>é\r\n<a href=1>b</a>",
        "<template><meta http-equiv=content-language content=fr></template><meta http-equiv=Content-Language content=it,en>",
    ],
)
def test_the_reader_gives_the_same_from_the_extractors_tree(markup):
    page, headers = page_of(markup), {"content-language": "nl"}
    tree, alone = page._lend_tree(), readers.read("text/html", page.url, headers, page.body)
    early = readers.declared(page.url, headers, tree)
    assert (early.lang, early.base, early.encoding) == (alone.lang, alone.base, alone.encoding)
    assert readers.read("text/html", page.url, headers, page.body, tree=tree) == alone


def test_assets():
    markup = (
        "<link rel=stylesheet href=a><style>p{top:url(b)}</style><svg><use xlink:href=c /></svg><img srcset='d 2x'>"
    )
    assert list(assets.of(page_of(markup))) == ["a", "b", "c", "d"]


def test_css_and_the_built_ins_do_not_load_lxml():
    program = """
import sys
from ampelopsis.readers import assets, extractors, page
from ampelopsis.readers.html import shells
p = page.Page("http://a.org/", "a.org", 200, "text/html", {}, 0, *[None] * 5, body=b"<h1>A</h1><script></script>")
for name, section in ("mine", {"a": "h1"}), ("jsonld", {}), ("opengraph", {}), ("offers", {}):
    list(extractors.Extractor(name, section).records(p))
list(assets.of(p)), shells.is_shell(p.body)
sys.exit("lxml" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
