"""Query parameters that never change a page."""

import pytest

from ampelopsis.config.settings import Settings
from ampelopsis.model import Link
from ampelopsis.policy import parameters


@pytest.mark.parametrize(
    ("settings", "learned", "query", "clean"),
    [
        ({"ignore_params": ["a"]}, [], "?a=1&b=2&a=3", "?b=2"),
        ({"ignore_params": ["a"]}, [], "?aa=1", None),
        ({}, ["a"], "?a=1", ""),
        ({"keep_params": ["a"]}, ["a"], "?a=1", None),
        ({"learn_params": False}, ["a"], "?a=1", None),
    ],
)
def test_the_url_to_fetch_instead(settings, learned, query, clean):
    found = parameters.cleaned(Settings(**settings), f"http://a.org/{query}", learned, None)
    assert (found and found[0].removeprefix("http://a.org/")) == clean


def test_ever_fewer_samples_test_what_was_learned():
    state = {}
    fetched = [n for n in range(1, 101) if not parameters.cleaned(Settings(), f"http://a.org/p?a={n}", ["a"], state)]
    assert fetched == [1, 2, 20, 30, 45, 67, 100]


def variants(query, links=(), telling=(), body=b""):
    return list(
        parameters.variants(f"http://a.org/{query}", 7, body, [Link(f"http://a.org/{link}") for link in links], telling)
    )


@pytest.mark.parametrize(
    ("query", "context", "found"),
    [
        ("?a=1&b=x&flag", {}, [("a", "1", "http://a.org/?b=x&flag"), ("b", "x", "http://a.org/?a=1&flag")]),
        ("?a=1", {"telling": ["a"]}, []),
        ("?a=1", {"links": ["?a=2"]}, []),
    ],
)
def test_which_parameters_are_evidence(query, context, found):
    assert [(each.name, each.value, each.rest) for each in variants(query, **context)] == found


def test_variants_are_alike_unless_their_links_or_pictures_differ():
    def digest(value, link, body=b""):
        return variants(f"?a={value}", [link], body=body)[0].linked_digest

    assert digest("x", "p?a=x") == digest("y", "p?a=y", b"<img src=advert.png>")
    assert digest("x", "p") != digest("y", "q")
    assert digest("x", "p", b"<img src=x.png>") != digest("y", "p", b"<img src=y.png>")
