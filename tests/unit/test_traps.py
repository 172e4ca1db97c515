"""Parts of a site that never end."""

from hashlib import sha256

import pytest

from ampelopsis.model import Link
from ampelopsis.policy import traps
from ampelopsis.policy.traps import repetition, without_noise


@pytest.mark.parametrize(
    ("path", "clean"),
    [
        ("/a?utm_source=x&id=1&gclid=2", "/a?id=1"),
        ("/a?PHPSESSID=1", "/a"),
        ("/a;jsessionid=1?b=2", "/a?b=2"),
        ("/a?sid=0123456789abcdef01", "/a"),
        ("/a?sid=42", "/a?sid=42"),
        ("/a?session=2024-keynote-track-1", "/a?session=2024-keynote-track-1"),
    ],
)
def test_session_and_tracking_parameters_are_dropped(path, clean):
    assert without_noise(f"http://a.org{path}") == f"http://a.org{clean}"


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("/doc" * 3, None),
        ("/doc/x" * 4, "its path repeats /doc 4 times"),
        ("/0" * 7, None),
        ("/0" * 8, "its path repeats /0 8 times"),
        ("/?a=1&a=1&a=1&a=1", "its query repeats a=1 4 times"),
        ("/?a=1&a=2&a=3&a=4", None),
        ("/?to=%25252525", "its query is wrapped in itself again and again"),
    ],
)
def test_repetition(path, found):
    assert repetition(f"http://a.org{path}") == found


def pages_followed(url_of, text_of):
    """Follows a chain of pages that each link to the next, until it is cut or 200 are read."""
    step = traps.PLAIN
    for n in range(200):
        url, target, text = f"http://a.org{url_of(n)}", f"http://a.org{url_of(n + 1)}", text_of(n)
        step = traps.Chain(url, step, sha256(text.encode()).digest(), b"", text, [Link(target)]).step(target)
        if step.cut:
            return n + 1
    return 200


def month(n):
    return f"/{1990 + n // 12}/{n % 12 + 1}"


@pytest.mark.parametrize(
    ("url_of", "text_of", "pages"),
    [
        pytest.param(month, lambda n: "No events", 61, id="empty calendar"),
        pytest.param(month, lambda n: "word " * (n % 7), 200, id="dated archive"),
        pytest.param(month, lambda n: f"USD {7000 + n}", 200, id="monthly figures"),
        pytest.param(lambda n: f"/1990/1?page={n}", lambda n: "Results", 200, id="pagination"),
        pytest.param(lambda n: "/" + "a/" * n, lambda n: "Same", 3, id="one page under any path"),
        pytest.param(lambda n: "/" + "a/" * n, str, 200, id="deep folders"),
    ],
)
def test_chains(url_of, text_of, pages):
    assert pages_followed(url_of, text_of) == pages
