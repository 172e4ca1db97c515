"""What one page shows of a list's filters."""

import json

import pytest

from ampelopsis.model import Link
from ampelopsis.policy import facets

SHOP = "http://a.org/shop"


def evidence(query, *links, text=""):
    targets = [Link(SHOP + link if link[0] == "?" else "http://a.org" + link) for link in links]
    return json.loads(facets.listing(SHOP + query, 7, text, targets, ()).evidence)


@pytest.mark.parametrize("query", ["f=a&f=b", "f=a,b", "f=a|b", "f=a%2cb", "f[]=a&f[]=b", "f%5B0%5D=a&f%5B1%5D=b"])
def test_values_pile_up_in_many_spellings(query):
    assert facets.selection(f"{SHOP}?{query}").terms == ("f=a", "f=b")


def test_columns_to_sort_by_pile_up_but_prices_and_file_names_do_not():
    assert facets.selection(f"{SHOP}?o=2.-1.13").terms == ("o=2", "o=-1", "o=13")
    assert facets.selection(f"{SHOP}?max=199.99&file=1.pdf").terms == ("max=199.99", "file=1.pdf")


def test_page_numbers_and_unset_parameters_are_no_choices():
    assert facets.selection(f"{SHOP}?page=2&size=&brand=all&color=red&start=40").choices == ("color=red",)


def test_a_huge_query_is_no_selection():
    assert facets.selection(f"{SHOP}?ids={','.join(map(str, range(100)))}") is None


def test_only_a_link_that_keeps_the_rest_adds_a_parameter():
    found = evidence("?a=1", "?a=1&b=1&page=1", "?c=1", "?a=2&d=1", "?a=1&page=2", "/other?a=1&e=1")
    assert (found["has"], found["adds"]) == (["a"], ["b"])


def test_what_repeats_the_query_or_the_clock_is_no_find():
    def finds(query, clock):
        links = f"/item?id=7&{query}", f"/login?next=%2Fshop%3F{query.replace('&', '%26').replace('=', '%3D')}"
        return set(evidence(f"?{query}", *links, text=f"Made in {clock}ms by f{clock}e")["finds"])

    assert finds("a=1&b=2", 13) == finds("a=3&c=4", 14)
    assert "http://a.org/item?id=7" in finds("a=1&b=2", 13)


def test_a_new_passage_of_old_words_is_a_find():
    words = [f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    one, other = (set(evidence("?a=1&b=1", text=" ".join(each))["finds"]) for each in (words, words[::-1]))
    assert len(one - other) == 1
