"""From a Link to the body and the fragment of its POST."""

import re
from decimal import Decimal

import pytest

from ampelopsis import Link
from ampelopsis.config.settings import Settings
from ampelopsis.export.markdown_paths import path_for
from ampelopsis.policy import order, scope
from ampelopsis.web import posts
from ampelopsis.web.urls import post_fragment, without_post

API = "http://shop.test/api"
POST = API + "#post-0123456789abcdef"


def post(**body):
    return posts.of(Link(API, method="post", **body))


@pytest.mark.parametrize(
    ("given", "body"),
    [
        ({}, b""),
        ({"form": {"q": "čaj & é\n", "n": 2, "x": None, "p": Decimal("1.50")}}, b"q=%C4%8Daj+%26+%C3%A9%0A&n=2&p=1.50"),
        ({"form": [("s", ["a", "b"]), ("raw", b"\xe8")]}, b"s=a&s=b&raw=%E8"),
        ({"json": {"z": "é\0\n", "a": [1, None]}}, rb'{"z":"\u00e9\u0000\n","a":[1,null]}'),
        ({"json": {}}, b"{}"),
        ({"json": 0}, b"0"),
    ],
)
def test_a_body_is_encoded_and_stored_whole(given, body):
    made = post(**given)
    assert made == (posts.JSON if "json" in given else posts.FORM, body)
    assert posts.from_text(posts.to_text(made)) == made
    assert re.fullmatch("#post-[0-9a-f]{16}", posts.fragment(made))


def test_the_order_of_names_is_no_difference_and_all_else_is():
    alike = [
        ({"json": {"a": 1, "b": {"c": 2, 3: 4}}}, {"json": {"b": {3: 4, "c": 2}, "a": 1}}),
        ({"form": {"a": 1, "b": [2, 3]}}, {"form": [("b", "2"), ("a", "1"), ("b", "3")]}),
        ({"form": {"a": 1, "b": [3, 2]}},),
        ({"json": {"a": "1", "b": {"c": 2, 3: 4}}},),
        ({"json": {}},),
        ({"form": {}}, {}),
    ]
    groups = [{posts.fragment(post(**each)) for each in group} for group in alike]
    assert [len(group) for group in groups] == [1] * len(alike)
    assert len(set().union(*groups)) == len(alike)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"method": "DELETE"}, "GET or POST"),
        ({"method": "GET", "form": {}}, 'needs method="POST"'),
        ({"form": {}, "json": {}}, "not both"),
        ({"form": "a=1"}, "must be a dict"),
        ({"form": {"a": {"b": 1}}}, "field a must be text"),
        ({"form": {"a": True}}, "not a bool"),
        ({"json": float("nan")}, "JSON form"),
        ({"json": {1, 2}}, "JSON form"),
        ({"json": "x" * posts.MAX_BYTES}, "over the limit"),
    ],
)
def test_a_mistake_is_named(given, message):
    with pytest.raises(ValueError, match=message):
        posts.of(Link(API, **{"method": "POST"} | given))


def test_a_route_is_no_post():
    assert (post_fragment(POST), without_post(POST)) == ("#post-0123456789abcdef", API)
    assert (post_fragment(API + "#/a#post-1"), without_post(API + "#/a#post-1")) == ("", API + "#/a#post-1")


def test_rules_judge_the_address_and_a_post_is_never_a_probe():
    assert scope.refusal(Settings(url_blacklist_rx="/api$"), POST, 1).reason == "filtered"
    assert scope.refusal(Settings(url_whitelist_rx="/api$"), POST, 1) is None
    assert scope.refusal(Settings(), POST, 1, "probe").reason == "off_scope"


def test_a_url_policy_cannot_turn_a_post_into_a_get():
    def instead(policy):
        return order.steer(order.ORDERS["breadth"], policy, order.Candidate(POST, 1, 0, None), {}).instead

    assert instead(lambda candidate, _: candidate.url) is None
    assert instead(lambda *_: "/v2") == "http://shop.test/v2#post-0123456789abcdef"


def test_each_post_has_a_markdown_file_of_its_own():
    assert len({path_for(url) for url in (API, POST, POST[:-1] + "0")}) == 3
