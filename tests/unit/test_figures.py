"""Numbers as people read them."""

import pytest

from ampelopsis.text import figures


@pytest.mark.parametrize(
    ("function", "number", "text"),
    [
        (figures.size, 999, "999 B"),
        (figures.size, 1500, "1.5 kB"),
        (figures.size, 2e12, "2.0 TB"),
        (figures.rate, 2.54, "2.5"),
        (figures.rate, 1234.4, "1,234"),
        (figures.span, 1.23, "1.2 s"),
        (figures.span, 600, "10 min"),
        (figures.span, 10800, "3 h"),
        (figures.span, 259200, "3 days"),
    ],
)
def test_figures(function, number, text):
    assert function(number) == text


def test_plurals():
    assert [figures.counted(n, "body", "bodies") for n in (0, 1, 1000)] == ["0 bodies", "1 body", "1,000 bodies"]
