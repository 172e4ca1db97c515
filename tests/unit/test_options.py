"""The options that travel with one URL."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from ampelopsis.model import Link
from ampelopsis.policy import options


@pytest.mark.parametrize(
    ("chosen", "stored"),
    [
        ({"priority": None, "now": False}, None),
        ({"priority": 0, "now": True}, {"priority": 0, "urgent": True}),
        ({"expires": "2h"}, {"expires": 7200}),
        ({"parser": len}, {"parser": "len"}),
        (
            {"meta": {1: {"b", "a"}, "day": date(2020, 1, 2), "price": Decimal("1.5")}},
            {"meta": {"1": ["a", "b"], "day": "2020-01-02", "price": 1.5}},
        ),
        ({"meta": ["a\0", float("nan")]}, {"meta": ["a\ufffd", None]}),
    ],
)
def test_encoding(chosen, stored):
    assert json.loads(options.encode(chosen) or "null") == stored


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"prority": 1}, "prority is not an option"),
        ({"priority": "high"}, "priority must be a whole number"),
        ({"max_fetches": 0}, "from 1 to"),
        ({"deadline": "soon"}, "deadline must be a time"),
        ({"parser": "a b"}, "the name of a function"),
        ({"meta": object()}, "has no JSON form"),
    ],
)
def test_refusals(chosen, message):
    with pytest.raises(ValueError, match=message):
        options.encode(chosen)


def test_a_moment_keeps_its_instant():
    stored = json.loads(options.of(Link("http://a.org/", not_before="2020-01-02 03:00+01:00")))
    assert datetime.fromisoformat(stored["not_before"]) == datetime(2020, 1, 2, 2, tzinfo=UTC)
