"""The order of a host's URLs, and the user's URL policy."""

import pytest

from ampelopsis.policy import order


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("breadth", ["/a/1", "/a/2", "/b/1", "/a/b/1"]),
        ("depth", ["/a/b/1", "/b/1", "/a/1", "/a/2"]),
        ("novelty", ["/a/1", "/b/1", "/a/2", "/a/b/1"]),
    ],
)
def test_built_in_orders(name, paths):
    state, depths = {}, {"/a/1": 1, "/a/2": 1, "/a/b/1": 3, "/b/1": 2}
    scores = {
        path: order.steer(order.ORDERS[name], None, order.Candidate(f"http://a.org{path}", depth), state).score
        for path, depth in depths.items()
    }
    assert sorted(scores, key=scores.get) == paths


def steer(answer, insist=False):
    return order.steer(order.ORDERS["breadth"], lambda *_: answer, order.Candidate("http://a.org/a", 1), {}, insist)


@pytest.mark.parametrize(
    ("answer", "insist", "reason", "instead"),
    [
        (True, False, None, None),
        ("http://a.org/a", False, None, None),
        (None, False, "filtered", None),
        (False, True, "filtered", None),
        ("/b", False, "duplicate", "http://a.org/b"),
        ("/b", True, None, None),
    ],
)
def test_answers_of_a_policy(answer, insist, reason, instead):
    steered = steer(answer, insist)
    assert (steered.verdict and steered.verdict.reason, steered.instead) == (reason, instead)


@pytest.mark.parametrize("answer", [5, "mailto:me@a.org"])
def test_an_answer_that_is_no_url_is_an_error(answer):
    with pytest.raises(ValueError, match="url_policy must return"):
        steer(answer)
