"""The kinds of value that a setting can have."""

import pytest

from ampelopsis.config import values


@pytest.mark.parametrize(
    ("read", "text", "value"),
    [
        (values.boolean, "'Yes' # sure", True),
        (values.boolean, "off", False),
        (values.count, "1,000", 1000),
        (values.count, "0", 0),
        (values.duration, "0,5", 0.5),
        (values.duration, "2 Minutes", 120),
        (values.size, "20MB", 20_000_000),
        (values.size, "1.5 KiB", 1536),
        (values.media_types, "Image/*, application/pdf", ["image/*", "application/pdf"]),
        (values.headers, "A: 1\n\n B: 2", ["A: 1", "B: 2"]),
        (values.names, "a, b\nc", ["a", "b", "c"]),
        (values.order, "Depth", "depth"),
        (values.order, "my.py:best", "my.py:best"),
        (values.store, "s3://bucket/a/", "s3://bucket/a"),
        (values.extractors, "JSONLD, opengraph", {"jsonld": {}, "opengraph": {}}),
        (values.history, "forever", "all"),
        (values.history, "3", "3"),
        (values.history, "1d", "86400s"),
    ],
)
def test_values_as_people_type_them(read, text, value):
    assert read(text) == value


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (values.boolean, "maybe", "true or false"),
        (values.count, "1.5", "a whole number"),
        (values.count, "2147483648", "a whole number"),
        (values.positive, "0", "from 1"),
        (values.duration, "1,000", "a number of seconds"),
        (values.duration, "8d", "at most 7 days"),
        (values.positive_duration, "0", "more than 0"),
        (values.size, "1GB", "500MB"),
        (values.regex, "(", "a regular expression"),
        (values.regex, "a{99999999999}", "a regular expression"),
        (values.pattern, "(?u)(?a)x", "a regular expression"),
        (values.identifier, "pg_x", "pg_"),
        (values.media_types, "pdf", "media types"),
        (values.headers, "no colon", "a header"),
        (values.login, "me", "user:password"),
        (values.proxy, "ftp://a.org", "an address"),
        (values.code, "my.py", "file.py:function"),
        (values.store, "s3://me:secret@bucket", "no login"),
        (values.selector, "a[", "a CSS selector"),
        (values.protocols, "ftp", "http, https"),
    ],
)
def test_values_that_are_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
