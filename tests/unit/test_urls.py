"""Normalizing URLs, and taking them apart."""

import ipaddress
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampelopsis.policy.traps import repetition, without_noise
from ampelopsis.web import urls
from ampelopsis.web.urls import domain_of, host_of, is_public, normalize

PIECES = [
    "http:",
    "https://",
    "//",
    "/",
    "\\",
    "..",
    ".",
    "%2e",
    "%",
    "?",
    "#",
    "@",
    ":",
    "[",
    "]",
    " ",
    "\t",
    "\0",
    "é",
]
PIECES += ["a.org", "0x7f.1", ":80", "\ud800", "&", "=", "utm_source=1", ";jsessionid=2", "ß", "xn--"]
references = st.one_of(st.text(), st.lists(st.sampled_from(PIECES), max_size=9).map("".join))


@given(references, st.sampled_from(["utf-8", "cp1251", "cp932", "utf-16-le", "iso2022_jp"]))
def test_normalizing_never_raises_and_is_idempotent(reference, encoding):
    url = normalize(reference, "http://base.org/a/b?c", encoding)
    if url is not None:
        assert normalize(url) == url
        assert re.fullmatch(r"https?://[^/@#]+/[^#\s]*", url) and url.isascii()
        assert without_noise(clean := without_noise(url)) == clean and host_of(clean) == host_of(url)
        assert domain_of(host_of(url)) is not None and repetition(url) != ""


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("a.b.example.co.uk", "example.co.uk"),
        ("me.github.io:81", "me.github.io"),
        ("127.0.3.4:80", "127.0.3.4"),
        ("[::1]", "[::1]"),
    ],
)
def test_registrable_domains(host, domain):
    assert domain_of(host) == domain


def test_private_addresses_in_disguise():
    private = [
        "127.0.0.1",
        "10.0.0.1",
        "169.254.0.1",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
        "fec0::1",
        "192.0.0.9",
        "::ffff:192.0.0.192",
        "64:ff9b:1::808:808",
    ]
    assert [address for address in private if is_public(ipaddress.ip_address(address))] == []
    assert is_public(ipaddress.ip_address("::ffff:8.8.8.8"))


@pytest.mark.parametrize(
    ("reference", "url"),
    [
        ("d", "http://a.org/b/d"),
        ("../../d", "http://a.org/d"),
        ("?x", "http://a.org/b/c?x"),
        ("#top", "http://a.org/b/c?q"),
        ("//B.org:80", "http://b.org/"),
        ("HTTPS://b.org:443/%2e/x", "https://b.org/x"),
        (" \\x\\y z\n", "http://a.org/x/y%20z"),
        ("http://me:secret@b.org/@x", "http://b.org/@x"),
        ("http://bücher.example/é", "http://xn--bcher-kva.example/%C3%A9"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("mailto:me@a.org", None),
        ("javascript:go()", None),
        ("http://[x]/", None),
    ],
)
def test_references_resolve_as_in_a_browser(reference, url):
    assert normalize(reference, "http://a.org/b/c?q") == url


def test_only_the_query_is_in_the_encoding_of_the_page():
    assert normalize("/д?д☃", "http://a.org/", "cp1251") == "http://a.org/%D0%B4?%E4%26%239731%3B"


@pytest.mark.parametrize(
    ("function", "text", "part"),
    [
        (urls.host_of, "https://a.org:81/b", "a.org:81"),
        (urls.target_of, "https://a.org/b?c/d", "/b?c/d"),
        (urls.folder_of, "http://a.org/b/c?d/e", "http://a.org/b/"),
        (urls.scheme_of, "https://a.org/", "https"),
        (urls.without_port, "[::1]:81", "[::1]"),
        (urls.without_port, "[::1]", "[::1]"),
        (urls.host_name, "HTTP://A.org:80/x", "a.org"),
        (urls.has_path, "https://a.org/", False),
        (urls.has_path, "a.org/docs", True),
        (urls.without_password, "http://me:se@cret@a.org/", "http://me:***@a.org/"),
    ],
)
def test_parts(function, text, part):
    assert function(text) == part
