"""The built-in extractors `jsonld`, `microdata` and `tables`."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ampelopsis.readers import json_ld
from ampelopsis.readers.document import PartlyReadError
from ampelopsis.readers.extractors import Extractor
from ampelopsis.readers.markdown.page import convert
from ampelopsis.readers.structured import limits

from .test_extractors import page_of


def script(value):
    return f'<script type="application/ld+json">{value if isinstance(value, str) else json.dumps(value)}</script>'


def extracted(name, markup, lang=None):
    """The records, and what is reported."""
    page, found = page_of(markup), []
    page.lang = lang
    try:
        found.extend(Extractor(name, {}).records(page))
    except PartlyReadError as error:
        return found, str(error)
    return found, None


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('{"a": [1, 2,], "b": ",}",}', [{"a": [1, 2], "b": ",}"}]),
        ('/* one */ {"a": "http://a.org/*x*/", // two\n "b": 2}', [{"a": "http://a.org/*x*/", "b": 2}]),
        ('<!-- by a plug-in -->{"a": "-->"}', [{"a": "-->"}]),
        ('<!--\n{"a": 1}\n-->', [{"a": 1}]),
        ('/*<![CDATA[*/{"a": 1}/*]]>*/', [{"a": 1}]),
        ('// <![CDATA[\n{"a": 1}\n// ]]&gt;', [{"a": 1}]),
        ('{"a": "one\n\ttwo"}', [{"a": "one\n\ttwo"}]),
        ("{&quot;a&quot;: &quot;b&quot;}", [{"a": "b"}]),
        (r'{"a": "it\'s C:\dos"}', [{"a": r"it's C:\dos"}]),
        ('\ufeff{"a": 1},\n{"a": 2};', [{"a": 1}, {"a": 2}]),
        (" ", []),
    ],
)
def test_jsonld_that_is_slightly_off_is_read(text, found):
    assert extracted("jsonld", script(text)) == (found, None)


@pytest.mark.parametrize("text", ["{broken", '{"a": "a 5" nail"}', '{"a": }', '{"a": "', "[" * 100_000, "{} oops"])
def test_other_jsonld_is_reported_and_costs_no_other_script(text):
    found, report = extracted("jsonld", script(text) + script({"b": 1}))
    assert found[-1] == {"b": 1}
    assert report.startswith("a JSON-LD script cannot be read")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.dictionaries(st.text(max_size=3), st.lists(st.text('/*,]}"\\<!->&\xa0\n', max_size=8)), min_size=1))
def test_mending_changes_no_string(value):
    assert json_ld.read(f"/* a */{json.dumps(value, ensure_ascii=False)[:-1]},}}") == ([value], None)


def test_the_content_reads_what_the_audit_faults():
    text = '{"@type": "Article", "author": {"name": "Ann"},}'
    assert convert("http://a.org/", "text/html", f"{script(text)}<p>Text".encode()).author == "Ann"
    assert json_ld.strict_fault(text)


def test_microdata():
    markup = """<base href=/b/><div itemscope itemtype=https://schema.org/Product itemid=#p itemref=far>
        <h1 itemprop="name title"> A <b>vine</b></h1><img itemprop=image src=1.png><a itemprop=image href=2.png>x</a>
        <p itemprop=offers itemscope><meta itemprop=price content=5><time itemprop=until datetime=2030>then</time></p>
        <template><i itemprop=name>unused</i></template><p itemscope><i itemprop=name>Other</i></p>
        </div><p id=far itemprop=color>red"""
    product = {
        "@type": "https://schema.org/Product",
        "@id": "http://a.org/b/#p",
        "name": "A vine",
        "title": "A vine",
        "image": ["http://a.org/b/1.png", "http://a.org/b/2.png"],
        "offers": {"price": "5", "until": "2030"},
        "color": "red",
    }
    assert extracted("microdata", markup) == ([product, {"name": "Other"}], None)


def test_a_cycle_of_items_ends():
    markup = (
        "<p itemscope itemref=a></p><p id=a itemprop=a itemscope itemref=b></p><p id=b itemprop=b itemscope itemref=a>"
    )
    assert extracted("microdata", markup) == ([{"a": {"b": {}}}], None)


@pytest.mark.parametrize(
    ("rows", "found"),
    [
        ("<tr><th>A<th>B<tr><td>1<br>2<td><tr><td>3", [{"A": "1 2", "B": None}, {"A": "3", "B": None}]),
        ("<thead><tr><td>A<td>A<td></thead><tr><td>1<td>2<td>3", [{"A": "1", "A 2": "2", "column 3": "3"}]),
        ("<thead><tr><th>A<th>B<tbody><tr><td>1<td>2<tfoot><tr><th>A<th>B", [{"A": "1", "B": "2"}]),
        ("<tr><td><b>A</b><td><b>B</b><tr><td>1<td>2", [{"A": "1", "B": "2"}]),
        ("<tr><th colspan=2>Title<tr><th>A<th>B<tr><td colspan=2>1", [{"A": "1", "B": "1"}]),
        (
            "<tr><th rowspan=2>A<th colspan=2>B<tr><th>x<th>y<tr><td rowspan=0>1<td>2<td>3<tr><td>4<td>5",
            [{"A": "1", "B x": "2", "B y": "3"}, {"A": "1", "B x": "4", "B y": "5"}],
        ),
        ("<tr><td><th>A<tr><th>r<td>1", [{"column 1": "r", "A": "1"}]),
        ("<tr><th>Size:<td>L<tr><th>Colour<td>red", [{"Size": "L", "Colour": "red"}]),
        ("<tr><th>A<tr><td>1<table><tr><th>B<tr><td>2</table>", [{"A": "1"}, {"B": "2"}]),
        ("<tr><td>menu<td><table><tr><th>B<tr><td>2</table>", [{"B": "2"}]),
        ("<tr><th>A<th>B<tr><td colspan=x rowspan=-1>1<td colspan=0>2", [{"A": "1", "B": "2"}]),
        ("", []),
    ],
)
def test_tables(rows, found):
    assert extracted("tables", f"<table>{rows}</table>") == (found, None)


def test_a_row_may_hold_several_names_and_a_superscript_stays_one():
    markup = "<table><tr><th>Price<td>$19<sup>99</sup><th>Load<td>250<sup>1</sup><tr><th>SKU<td colspan=3><b>1</b>2"
    assert extracted("tables", markup) == ([{"Price": "$19⁹⁹", "Load": "250¹", "SKU": "12"}], None)


@pytest.mark.parametrize(
    ("name", "markup", "report"),
    [
        ("tables", "<table><tr>" + "<td colspan=999999 rowspan=0>x" * 5 + "<tr>" * 100, "cells"),
        ("tables", "<table><tr><th>A<th>B<tr><td rowspan=0>" + "x" * 50_000 + "<tr><td>1" * 500, "characters"),
        ("microdata", "<div itemscope>" + '<div itemscope itemprop="a b">' * 40, "elements"),
        ("microdata", "<div itemscope>" + "<div itemscope itemprop=a>" * 100, "nested"),
    ],
    ids=["spans", "repeated text", "doubling items", "deep items"],
)
def test_a_small_page_cannot_give_records_without_end(name, markup, report, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 10_000)
    assert report in extracted(name, markup)[1]
