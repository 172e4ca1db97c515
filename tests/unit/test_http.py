"""Header fields, media types and content codings."""

import gzip
import zlib

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from ampelopsis.web import http


@given(st.text())
def test_any_header_value_is_understood_or_ignored(value):
    assert 0 <= (http.retry_after({"retry-after": value, "date": value}) or 0) <= http.MAX_WAIT
    assert (http.media_type(value) or "a/b").count("/") == 1


def test_fields_are_folded_and_joined():
    assert http.fields("HTTP/1.1 200 OK\r\nA: 1\r\n\t2\r\nnonsense\r\nB : x:y\r\na:3\r\n\r\n") == {
        "a": "1 2\n3",
        "b": "x:y",
    }


def test_conditions_repeat_the_validators():
    assert http.conditions('HTTP/1.1 200 OK\r\nLast-Modified: then\r\nETag: "1"\r\n') == [
        'If-None-Match: "1"',
        "If-Modified-Since: then",
    ]


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("TEXT/Html; charset=x", "text/html"),
        ("text/plain\ntext/html", "text/html"),
        ("text/html, */*", "text/html"),
        ("html", None),
        ("", None),
    ],
)
def test_media_types(header, name):
    assert http.media_type(header) == name


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (b"\n<!DOCTYPE html>", "text/html"),
        (b"%PDF-1.7", "application/pdf"),
        (b"\x89PNG\0", "application/octet-stream"),
        (b"<pre", "text/plain"),
    ],
)
def test_sniffing(body, name):
    assert http.sniff(body) == name


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        ("9999999", 86400),
        ("Sat, 01 Jan 2000 00:01:30 GMT", 90),
        ("Fri, 31 Dec 1999 00:00:00 GMT", 0),
        ("-1", None),
        ("soon", None),
    ],
)
def test_retry_after_goes_by_the_servers_clock(value, seconds):
    assert http.retry_after({"retry-after": value, "date": "Sat, 01 Jan 2000 00:00:00 GMT"}) == seconds


TEXT = b"0123456789"
ZIPPED = gzip.compress(TEXT, mtime=0)


@pytest.mark.parametrize(
    ("raw", "coding", "result"),
    [
        (ZIPPED, "GZIP", TEXT),
        (zlib.compress(TEXT), "deflate", TEXT),
        (zlib.compress(TEXT, wbits=-15), "deflate", TEXT),
        (gzip.compress(ZIPPED, mtime=0), "gzip, gzip", TEXT),
        (TEXT, "utf-8", TEXT),
        (TEXT, "gzip", "bad_response"),
        (ZIPPED[:-10], "gzip", "truncated"),
        (gzip.compress(TEXT * 11, mtime=0), "gzip", "too_large"),
    ],
)
def test_content_codings(raw, coding, result):
    body = http.decode_body(raw, coding, 100)
    assert getattr(body, "reason", body) == result


ZSTD = zstandard.compress(TEXT)
NOISE = bytes(range(60))


@pytest.mark.parametrize(
    ("raw", "coding", "content_type", "result"),
    [
        (ZSTD, "zstd", "", TEXT),
        (ZSTD + b"\x50\x2a\x4d\x18\1\0\0\0x" + ZSTD, "ZSTD", "", TEXT * 2),
        (zstandard.compress(ZIPPED), "gzip, zstd", "", TEXT),
        (ZSTD[:-3], "zstd", "", "truncated"),
        (ZSTD[:4] + b"\xff" * 20, "zstd", "", "bad_response"),
        (zstandard.compress(bytes(30_000_000)), "zstd", "", "too_large"),
        (TEXT, "zstd", "", TEXT),
        (TEXT, "compress", "text/html", TEXT),
        (NOISE, "compress", "", "bad_response"),
        (NOISE, "novel", "text/html", "bad_response"),
        (NOISE, "binary", "image/png", NOISE),
        (ZIPPED, "gzip, binary", "text/html", TEXT),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_zstd_and_codings_that_we_lack(raw, coding, content_type, result):
    body = http.decode_body(raw, coding, 100, content_type)
    assert getattr(body, "reason", body) == result
