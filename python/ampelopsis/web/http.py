"""HTTP responses as servers really send them."""

import re
import time
from collections.abc import Iterator

from ampelopsis.model import Verdict
from ampelopsis.web import codings
from ampelopsis.web.codings import too_large as too_large

HTML = ("text/html", "application/xhtml+xml")
REDIRECTS = (301, 302, 303, 307, 308)
MAX_WAIT = 86400.0

_TOKEN = r"[\w!#$%&'*+.^`|~-]+"
_MEDIA_TYPE = re.compile(rf"(?:^|,)\s*({_TOKEN}/{_TOKEN})\s*(?=[;,]|$| charset)", re.ASCII)
_UNKNOWN = ("unknown/unknown", "application/unknown", "*/*")
# The MIME Sniffing standard's signs of HTML.
_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*(?=<!doctype html|<html))?"
    rb"<(?:!--|(?:!doctype html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p)[\s>])",
    re.IGNORECASE,
)
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")

# Marks of an interstitial itself, not of the scripts that the same vendors add to ordinary pages.
_CHALLENGES = {
    b"window._cf_chl_opt": "Cloudflare",
    b"cf-browser-verification": "Cloudflare",
    b"<title>Just a moment...</title>": "Cloudflare",
    b"<title>Attention Required! | Cloudflare</title>": "Cloudflare",
    b"captcha-delivery.com/": "DataDome",
    b'id="px-captcha"': "PerimeterX",
    b"Incapsula incident ID": "Imperva",
    b"<title>Pardon Our Interruption</title>": "Imperva",
    b'id="anubis_challenge"': "Anubis",
    b"<title>DDoS-Guard</title>": "DDoS-Guard",
    b"<title>Vercel Security Checkpoint</title>": "Vercel",
    b"sucuri_cloudproxy_js": "Sucuri",
    b"window.gokuProps": "AWS WAF",
}
_CHALLENGE_SIZE = 64_000
_LINK = re.compile(r"<([^<>]*)>([^<\n]*)")
_LINK_PARAMETER = re.compile(r""";\s*+([\w-]++)\s*+=\s*+(?:"([^"]*)"|([^\s;,]+))""")
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""", re.IGNORECASE | re.DOTALL)


def fields(head: str) -> dict[str, str]:
    """Header fields by lower-case name, with the values of a repeated one joined by newlines."""
    found: dict[str, str] = {}
    name = ""
    for line in head.split("\n")[1:]:
        if line[:1] in (" ", "\t") and name:
            found[name] += " " + line.strip(" \t\r")
        else:
            key, colon, value = line.partition(":")
            if colon:
                name, value = key.rstrip().lower(), value.strip(" \t\r")
                found[name] = f"{found[name]}\n{value}" if name in found else value
    return found


def without_cookie_values(head: str) -> str:
    """The head with each Set-Cookie cut down to the cookie's name."""
    return re.sub(r"(?im)^(set-cookie2?[ \t]*:(?:[^=;\r\n]*=)?)[^\r\n]*(?:\r?\n[ \t][^\r\n]*)*", r"\1", head)


def media_type(content_type: str) -> str | None:
    """The last valid type that a Content-Type names, as in the Fetch standard."""
    if content_type in ("text/html", "text/html; charset=utf-8"):
        return "text/html"
    named = _MEDIA_TYPE.findall(content_type.replace("\n", ",").lower())
    return next((name for name in reversed(named) if name not in _UNKNOWN), None)


def is_text(name: str | None) -> bool:
    return name is not None and (name.startswith("text/") or name.endswith(("json", "xml", "javascript")))


def sniff(body: bytes) -> str:
    """The type of a body that came without one."""
    if _LOOKS_LIKE_HTML.match(body[:1445]):
        return "text/html"
    if body.startswith(b"%PDF-"):
        return "application/pdf"
    return "application/octet-stream" if _BINARY.search(body[:1445]) else "text/plain"


def header_url(value: str) -> str:
    """A URL in a header field, whose bytes beyond ASCII go out again as they came."""
    return value if value.isascii() else re.sub(r"[\x80-\xff]", lambda byte: f"%{ord(byte[0]):02X}", value)


def conditions(head: str) -> list[str]:
    """Header fields that ask for a page only if it differs from the one that came with this head."""
    known = fields(head)
    pairs = ("If-None-Match", known.get("etag")), ("If-Modified-Since", known.get("last-modified"))
    return [f"{name}: {value}" for name, value in pairs if value and value.isprintable()]


def retry_after(headers: dict[str, str]) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    value = headers.get("retry-after", "").partition("\n")[0]
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return min(float(value), MAX_WAIT)
    # A date is by the server's clock, which may differ from ours.
    until, now = parsedate_tz(value), parsedate_tz(headers.get("date", ""))
    try:
        return until and min(max(mktime_tz(until) - (mktime_tz(now) if now else time.time()), 0.0), MAX_WAIT)
    except (OverflowError, ValueError):
        return None


def decode_body(raw: bytes, content_encoding: str, limit: int, content_type: str = "") -> bytes | Verdict:
    """The body with its content codings undone, or why it cannot be had."""
    return codings.decode(raw, content_encoding, limit, is_text(media_type(content_type)))


def challenger(status: int, headers: dict[str, str], body: bytes) -> str | None:
    """Whose bot challenge this response is, if it is one."""
    if headers.get("cf-mitigated") == "challenge":
        return "Cloudflare"
    if headers.get("x-amzn-waf-action") in ("challenge", "captcha"):
        return "AWS WAF"
    # With a 2xx it must also be small and lead nowhere, so that a page about challenges is not one.
    if status < 300 and (len(body) > _CHALLENGE_SIZE or len(body.split(b"<a ", 6)) > 6 or b"<script" not in body):
        return None
    return next((vendor for mark, vendor in _CHALLENGES.items() if mark in body), None)


def header_links(value: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each reference in a Link header, with its parameters by lower-case name."""
    for href, rest in _LINK.findall(value):
        found = reversed(_LINK_PARAMETER.findall(rest))
        yield header_url(href), {name.lower(): quoted or bare for name, quoted, bare in found}


def refresh_target(value: str) -> str | None:
    """The reference in a Refresh header, or in a meta tag that stands for one."""
    return (match := _REFRESH.match(value)) and (match[1] or match[2] or match[3] or "#")
