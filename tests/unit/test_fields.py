"""Typed fields, JSONPath and @follow."""

import json
from dataclasses import replace
from datetime import date

import pytest

from ampelopsis.readers.dates import read_date
from ampelopsis.readers.document import Document
from ampelopsis.readers.extractors import Extractor, reads_json
from ampelopsis.readers.fields import Field, field_of
from unit.test_extractors import page_of

API = {
    "results": [
        {"sku": 7, "left": 3, "price": "1.299,00 €", "weight": 1.299, "tags": ["a", "b"], "href": "../p/7"},
        {"sku": "8", "left": "many", "price": None, "tags": None},
        {},
    ],
    "next": "?page=2",
    "page": 1,
    "last": None,
}


def json_page(data, content_type="application/json"):
    body = data if isinstance(data, bytes) else json.dumps(data).encode()
    return replace(page_of(""), content_type=content_type, body=body, lang="de")


def only_record(kind, markup, selector=".v", lang=None):
    """It is the same from either tree."""
    found = []
    for by_lxml in False, True:
        page = replace(page_of(markup), lang=lang)
        assert not by_lxml or page.html is not None
        found += Extractor("mine", {f"v as {kind}": selector}).records(page)
    assert len(found) == 2 and found[0] == found[1] and found[0].unread == found[1].unread
    return found[0]


@pytest.mark.parametrize(
    ("key", "field"),
    [
        ("price as number", Field("price", "number")),
        ("Unit price  AS  Number", Field("Unit price", "number")),
        ("sizes[] as integer", Field("sizes", "integer", True)),
        ("sizes as integer[]", Field("sizes", "integer", True)),
        ("tags []", Field("tags", "text", True)),
        ("known as alias", Field("known as alias")),
        ("same as[]", Field("same as", "text", True)),
        ("same as as url", Field("same as", "url")),
    ],
)
def test_keys(key, field):
    assert field_of(key) == field


@pytest.mark.parametrize(
    ("kind", "markup", "value"),
    [
        ("text", "<p class=v> 12 </p>", "12"),
        ("number", "<p class=v>1.299,50 €</p>", 1299.5),
        ("number", "<p class=v>$19<sup>99</sup></p>", 19.99),
        ("number", "<p class=v><b>19</b>.<i>99</i><script>var a = 1</script></p>", 19.99),
        ("integer", "<p class=v>1 299,–</p>", 1299),
        ("integer", "<p class=v>0 left</p>", 0),
        ("number", "<meta class=v content=1.250>", 1.25),
        ("date", "<meta class=v content=2024-03-05T10:00Z>", "2024-03-05"),
        ("url", "<meta class=v content=/1.png>", "http://a.org/1.png"),
        ("boolean", "<link class=v href=https://schema.org/OutOfStock>", False),
        ("boolean", "<p class=v>Yes</p>", True),
        ("boolean", "<p class=v>Out of\nstock</p>", False),
        ("boolean", "<p class=v>https://schema.org/InStock</p>", True),
        ("date", "<time class=v datetime=2024-03-05T23:00-08:00>yesterday</time>", "2024-03-05"),
        ("url", "<a class=v href='../a b#top'>One</a>", "http://a.org/a%20b#top"),
        ("url", "<img class=v src=//cdn.a.org/1.png>", "http://cdn.a.org/1.png"),
        ("url", "<p class=v>/p/1</p>", "http://a.org/p/1"),
        ("url", "<a class=v href=mailto:a@a.org>Write</a>", "mailto:a@a.org"),
        ("html", "<p class=v>é <b>b</b></p>tail", '<p class="v">é <b>b</b></p>'),
        ("markdown", "<div class=v hidden><h2>A</h2><p><a href=b>é</a></div>c", "## A\n\n[é](http://a.org/shop/b)"),
    ],
)
def test_values(kind, markup, value):
    record = only_record(kind, markup)
    assert (record, type(record["v"]), record.unread) == ({"v": value}, type(value), [])


@pytest.mark.parametrize(
    ("kind", "markup", "text", "problem"),
    [
        ("number", "<p class=v>Call\n us</p>", "Call us", "holds no number"),
        ("number", "<p class=v>1.299</p>", "1.299", "ambiguous"),
        ("number", "<p class=v><b>19</b><i>99</i></p>", "19 99", "more than one number"),
        ("integer", "<p class=v>2.5</p>", "2.5", "not a whole number"),
        ("integer", f"<p class=v>{2**63}</p>", str(2**63), "too large"),
        ("boolean", "<p class=v>Soon</p>", "Soon", "neither"),
        ("date", "<p class=v>03/04/2024</p>", "03/04/2024", "ambiguous"),
        ("url", "<p class=v>Red vine</p>", "Red vine", "no URL"),
        ("url", "<a class=v href=javascript:go()>Go</a>", "Go", "no http"),
    ],
)
def test_what_cannot_be_read_is_null_and_reported(kind, markup, text, problem):
    record = only_record(kind, markup)
    (unread,) = record.unread
    assert (record, unread.field, unread.text) == ({"v": None}, "v", text) and problem in unread.problem


def test_the_language_settles_a_number_but_not_one_that_xpath_worked_out():
    assert only_record("number", "<p class=v>1.299</p>", lang="de") == {"v": 1299}
    assert only_record("number", "<p class=v>1.299</p>", "(number(//p))", lang="de") == {"v": 1.299}


def test_what_a_program_and_a_reader_take_differently_is_reported():
    assert only_record("number", "<meta class=v content=19.990>", lang="es").unread[0].text == "19.990"


def test_a_srcset_is_no_url():
    assert "srcset" in only_record("url", "<img srcset='a.png 1x, b.png 2x'>", "img::attr(srcset)").unread[0].problem


def test_a_list_keeps_its_places_and_an_empty_match_is_no_fault():
    (record,) = Extractor("mine", {"v[] as integer": "i"}).records(page_of("<i>1</i><i>x</i><i></i><i>4</i>"))
    assert (record, [each.text for each in record.unread]) == ({"v": [1, None, None, 4]}, ["x"])


def test_a_url_resolves_by_the_base():
    extractor = Extractor("mine", {"a as url": "a::attr(href)", "b as url": "a::text"})
    found = extractor.records(page_of("<a href=1>2</a>"), Document(base="https://b.org/x/"))
    assert list(found) == [{"a": "https://b.org/x/1", "b": "https://b.org/x/2"}]


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        *((text, None) for text in ("2024-03-05", "2024/3/5 14:00", "2024年3月5日", "05.03.2024", "5-Mar-2024")),
        *((text, None) for text in ("Tue, 05 Mar 2024 14:00:00 GMT", "Posted March 5th, 2024", "5th of March 2024")),
        ("03/05/2024", "en-US"),
        ("05/03/2024", "en-GB"),
        ("05/03/2024", "fr"),
        ("5. März 2024", "de"),
        ("5 de marzo de 2024", "es"),
        ("5 марта 2024 г.", "ru"),
        ("2024. március 5.", "hu"),
    ],
)
def test_dates(text, lang):
    assert read_date(text, lang) == date(2024, 3, 5)


def test_a_day_past_twelve_settles_the_order():
    assert read_date("25/03/2024") == read_date("03/25/2024") == date(2024, 3, 25)


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        *((text, "en") for text in ("05/03/2024", "5/3/24", "March 2024", "5 March", "2 days ago", "2024-02-30")),
        *((text, "en") for text in ("3 - 5 March 2024", "2024-03-05 to 2024-03-09", "March 3 - March 5, 2024")),
        *((text, "en") for text in ("5 & 6 March 2024", "5/6 March 2024", "30 May until 2 June 2024")),
        ("5. und 6. März 2024", "de"),
        ("5 y 6 de marzo de 2024", "es"),
        ("1709640000", None),
        ("05/03/2567", "th"),
    ],
)
def test_doubtful_dates_are_refused(text, lang):
    with pytest.raises(ValueError):
        read_date(text, lang)


@pytest.mark.parametrize("each", ["$.results[*]", "$.results"])
def test_jsonpath(each):
    section = {"each": each, "sku": "$.sku", "left as integer": "$.left", "price as number": "$.price"}
    section |= {"weight as number": "$.weight", "tags[]": "$.tags", "link as url": "$.href"}
    first, second = Extractor("mine", section).records(json_page(API))
    assert list(first.values()) == ["7", 3, 1299, 1.299, ["a", "b"], "http://a.org/p/7"]
    assert list(second.values()) == ["8", None, None, None, [], None]
    assert (first.unread, second.unread) == ([], [("left", "many", "it holds no number")])


@pytest.mark.parametrize(
    ("section", "found"),
    [
        ({"v": "$.results[?@.left > 2].sku"}, [{"v": "7"}]),
        ({"v": "$.results[?match(@.left, 'm.*')].sku"}, [{"v": "8"}]),
        ({"v[]": "$..sku"}, [{"v": ["7", "8"]}]),
        ({"v": "$.results[0].tags"}, [{"v": '["a", "b"]'}]),
        ({"v as number": "$.results[0].tags"}, [{"v": None}]),
        ({"v as boolean": "$.page"}, [{"v": True}]),
        ({"each": "$.results[0].tags[*]", "v": "$", "w": "$[0]"}, [{"v": "a", "w": None}, {"v": "b", "w": None}]),
        ({"v": "$.last"}, []),
        ({"v": "h1"}, []),
    ],
)
def test_paths(section, found):
    assert list(Extractor("mine", section).records(json_page(API))) == found


def test_json_as_servers_send_it():
    extractor = Extractor("mine", {"v": "$.v"})
    for content_type in "application/vnd.api+json", "text/html", "text/plain":
        assert list(extractor.records(json_page('\ufeff {"v": "é"}'.encode(), content_type))) == [{"v": "é"}]
    assert list(extractor.records(page_of("<p>1"))) == list(extractor.records(page_of("[1] A note"))) == []
    with pytest.raises(ValueError, match="not valid JSON"):
        list(extractor.records(json_page(b'{"v": ')))


def test_follow():
    def links(selector, page):
        return list(Extractor("mine", {"@follow": selector}).links(page))

    assert links("$['next', 'last']", json_page(API)) == ["http://a.org/shop/?page=2"]
    with pytest.raises(ValueError, match="must select URLs, not 1"):
        links("$.page", json_page(API))
    for url in ("/a", "../a", "HTTP://a.org/A", "items?after=Zm9v", "page2.json", "page/2"):
        assert len(links("$.next", json_page({"next": url}))) == 1
    for cursor in ("2", "c_9f3a", "eyJpZCI6/Mn0=", "eyJh.eyJz.SflK", "2030-01-01T00:00:00Z"):
        with pytest.raises(ValueError, match=f"must select URLs, not '{cursor}'"):
            links("$.next", json_page({"next": cursor}))
    page = page_of("<b data-more=/2></b><a href=3>x</a><a href=javascript:go()>y</a>")
    assert links("[data-more]::attr(data-more)", page) == ["http://a.org/2"]
    assert links("a", page) == ["http://a.org/shop/3"]


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"a": "$.a["}, "a is not valid JSONPath"),
        ({"a": "$.a", "b": "h1"}, "b is not JSONPath"),
        ({"a": "p", "a as number": "p"}, "one name"),
        ({"@follow": ""}, "@follow is not valid"),
        ({"each": "li", "@follow": "a"}, "each is for fields"),
    ],
)
def test_bad_sections(section, message):
    with pytest.raises(ValueError, match=message):
        Extractor("mine", section)


def test_only_a_selector_asks_for_json():
    assert reads_json({"a": {"@follow": "$.next"}}) and not reads_json({"a": {"Match": "$", "v": "h1"}})
