"""What a response means for its URL and for its host."""

import gzip

import pytest

from ampelopsis.config.settings import Settings
from ampelopsis.model import Claim, StoredCopy, Verdict
from ampelopsis.policy import outcomes

PAGE = b"<p>Hello"
SITEMAP = b"<urlset><url><loc>http://a.org/1</loc></url></urlset>"
CLAIM = Claim(
    id=1,
    url="http://a.org/b/c",
    depth=1,
    role="page",
    seed=False,
    guessed=False,
    tries=0,
    strikes=0,
    hops=0,
    streak=0,
    mark=None,
)


def judge(status=200, headers=None, body=PAGE, error=None, settings=None, **claim):
    response = outcomes.Response(started=0, sent=0, status=status, headers=headers or {}, raw=body, error=error)
    return outcomes.judge(Settings(**settings or {}), CLAIM._replace(**claim), response)


def reason(outcome):
    return outcome.verdict and outcome.verdict.reason


@pytest.mark.parametrize(
    ("media_type", "body", "context", "role", "kept"),
    [
        ("text/html", PAGE, {}, "page", True),
        ("", PAGE, {}, "page", True),
        ("", b"%PDF-1.7", {}, "page", False),
        ("image/png", b"x", {}, "page", False),
        ("image/png", b"x", {"settings": {"mime_whitelist": ["image/*"]}}, "page", True),
        ("application/xml", SITEMAP, {}, "page", False),
        ("application/xml", SITEMAP, {"seed": True}, "sitemap", True),
        ("text/plain", b"http://a.org/1", {"role": "sitemap"}, "sitemap", True),
        ("text/html", b"<!doctype html><html>Not found", {"role": "sitemap"}, "sitemap", False),
    ],
)
def test_which_bodies_are_kept(media_type, body, context, role, kept):
    outcome = judge(200, {"content-type": media_type}, body, **context)
    assert (outcome.role, outcome.body, reason(outcome)) == ((role, body, None) if kept else (role, None, "mime_type"))


@pytest.mark.parametrize(
    ("status", "may_pass", "overloaded"),
    [
        (403, False, False),
        (404, False, False),
        (304, False, False),
        (501, False, False),
        (408, True, False),
        (500, True, False),
        (522, True, False),
        (429, True, True),
        (503, True, True),
    ],
)
def test_error_statuses(status, may_pass, overloaded):
    outcome = judge(status)
    assert (reason(outcome), outcome.body, outcome.may_pass, outcome.overloaded) == (
        "http_error",
        None,
        may_pass,
        overloaded,
    )


@pytest.mark.parametrize(
    ("status", "location", "target"),
    [
        (301, "../d#e", "http://a.org/d"),
        (308, "https://b.org", "https://b.org/"),
        (300, "/d", "http://a.org/d"),
        (302, "/d?utm_source=x", "http://a.org/d"),
        (302, "?phpsessid=1", "http://a.org/b/c?phpsessid=1"),
        (302, "mailto:me@a.org", None),
        (302, "", None),
    ],
)
def test_redirects(status, location, target):
    outcome = judge(status, {"location": location})
    assert (outcome.location, reason(outcome)) == (target, None if target else "bad_response")


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [(503, {"retry-after": "7"}, 7), (403, {"retry-after": "7"}, 7), (429, {}, 30), (503, {}, None)],
)
def test_how_long_to_wait(status, headers, seconds):
    assert judge(status, headers, settings={"retry_after_default": 30}).retry_after == seconds


@pytest.mark.parametrize(("failure", "trouble"), [("dns", 1), ("timeout", 1), ("truncated", 0.2), ("too_large", 0)])
def test_how_much_a_failure_counts_against_the_host(failure, trouble):
    outcome = judge(None, error=Verdict(failure))
    assert (reason(outcome), outcome.trouble) == (failure, trouble)


def test_an_error_in_an_unwanted_body_does_not_hide_the_status():
    assert judge(404, error=Verdict("truncated")).verdict == ("http_error", "HTTP 404 Not Found")


def test_neither_a_probe_nor_an_unchanged_page_has_a_body():
    found = judge(role="probe"), judge(304, stored_copy=StoredCopy(hash="00", head="", rendered=False))
    assert [(outcome.verdict, outcome.body) for outcome in found] == [(None, None)] * 2


def test_the_size_limit_is_on_the_decoded_body():
    headers, zipped = {"content-encoding": "gzip"}, gzip.compress(PAGE * 100)
    assert judge(200, headers, zipped, settings={"max_body_size": 800}).body == PAGE * 100
    assert reason(judge(200, headers, zipped, settings={"max_body_size": 799})) == "too_large"


def test_a_bot_challenge_is_not_retried_and_an_article_about_one_is_a_page():
    challenge = judge(503, body=b"<title>Just a moment...</title>")
    assert (reason(challenge), challenge.may_pass) == ("blocked", False)
    assert reason(judge(body=b"<p>Look for window._cf_chl_opt")) is None
