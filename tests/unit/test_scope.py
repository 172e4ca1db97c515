"""The rules that judge a URL by itself."""

import pytest

from ampelopsis.config.settings import Settings
from ampelopsis.policy import scope


@pytest.mark.parametrize(
    ("settings", "path", "context", "reason"),
    [
        ({}, "/a", {}, None),
        ({"max_url_len": 14}, "/a", {}, None),
        ({"max_url_len": 14}, "/ab", {"seed": True}, "url_too_long"),
        ({"url_blacklist_rx": "/CART"}, "/cart", {"seed": True}, "filtered"),
        ({"url_whitelist_rx": "/docs"}, "/docs/a", {}, None),
        ({"url_whitelist_rx": "/docs"}, "/a", {}, "filtered"),
        ({"url_whitelist_rx": "/docs"}, "/a", {"seed": True}, None),
        ({"url_whitelist_rx": "/docs"}, "/a", {"role": "asset"}, None),
        ({"max_depth": 2}, "/a", {}, None),
        ({"max_depth": 1}, "/a", {}, "too_deep"),
        ({"max_depth": 1}, "/a", {"role": "sitemap"}, None),
        ({"sitemaps": False}, "/a", {"role": "sitemap"}, "filtered"),
        ({}, "/doc" * 4, {}, "trap"),
        ({"cut_traps": False}, "/doc" * 4, {}, None),
    ],
)
def test_refusals(settings, path, context, reason):
    verdict = scope.refusal(Settings(**settings), f"http://a.org{path}", 2, **context)
    assert (verdict and verdict.reason) == reason


@pytest.mark.parametrize(
    ("settings", "media_type", "wanted"),
    [
        ({}, "application/pdf", False),
        ({"mime_whitelist": ["*"]}, "application/pdf", True),
        ({"mime_whitelist": ["image/*"]}, "image/png", True),
        ({"mime_whitelist": ["image/*"]}, "video/mp4", False),
        ({"parser": "my.py:parse"}, "application/json", True),
        ({"parser": "my.py:parse"}, "image/svg+xml", False),
    ],
)
def test_wanted_types(settings, media_type, wanted):
    assert scope.wants_type(Settings(**settings), media_type) == wanted
