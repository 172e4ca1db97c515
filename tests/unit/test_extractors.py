"""The [extract:NAME] sections, and the built-in extractors."""

from datetime import UTC, datetime

import pytest

from ampelopsis.readers.extractors import Extractor
from ampelopsis.readers.page import Page

SHOP = '<h1> Shop </h1><ul><li id=a><a href="/1">One</a><i>x</i><i>y</i><li id=b><a href="/2">Two</a></ul>'


def records(markup, section, name="mine"):
    page = Page(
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
    return list(Extractor(name, section).records(page))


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
        ("{broken", []),
    ],
)
def test_jsonld(script, found):
    assert records(f'<script type="application/ld+json">{script}</script>', {}, "jsonld") == found


def test_opengraph_keeps_the_first_of_each():
    markup = "<meta property=og:title content=A><meta property=og:title content=B><meta name=author content=C>"
    assert records(markup, {}, "opengraph") == [{"og:title": "A"}]
