"""Cookies as lines of a Netscape cookie file, the form in which libcurl takes and gives them."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from ampelopsis.errors import UsageError
from ampelopsis.text.decoding import read_text

Key = tuple[str, str]


def by_key(lines: Iterable[str]) -> dict[Key, str]:
    """By domain, and by path and name."""
    found = {}
    for line in lines:
        domain, _, path, _, _, name, *_ = line.split("\t")
        found[domain.removeprefix("#HttpOnly_").lstrip(".").lower(), f"{path}\t{name}"[:500]] = line
    return found


@cache
def read_file(path: str) -> list[str]:
    lines = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip() or (line.startswith("#") and not line.startswith("#HttpOnly_")):
            continue
        if line.count("\t") not in (5, 6):
            raise UsageError(
                f"{path}, line {number}: a cookie has seven fields with tabs between them. "
                "Export the cookies in Netscape format (cookies.txt)."
            )
        fields = line.split("\t")
        fields[4] = _expiry(fields[4].strip(), f"{path}, line {number}")
        lines.append("\t".join(fields))
    return lines


def secured(line: str) -> str:
    """The same cookie, for https alone."""
    domain, subdomains, path, _, rest = line.split("\t", 4)
    return "\t".join((domain, subdomains, path, "TRUE", rest))


def for_page(lines: Iterable[str], host: str, https_only: bool) -> list[str]:
    """The cookies to give a browser. A page can load from other hosts, whose logins must not go in the clear."""
    return [
        line if not https_only and f".{host}".endswith(f".{domain}") else secured(line)
        for (domain, _), line in by_key(lines).items()
    ]


def _expiry(text: str, place: str) -> str:
    """Whole seconds, or 0 for a session cookie. Browsers' exporters also write nothing, -1 and fractions."""
    if not (match := re.fullmatch(r"(-?)([0-9]*)(?:\.[0-9]*)?", text)):
        raise UsageError(f"{place}: a cookie's fifth field is when it expires, in seconds since 1970, or 0.")
    return "0" if match[1] or not match[2] else match[2]


def for_browser(line: str) -> Any:
    domain, _, path, secure, expires, name, *value = line.split("\t")
    cookie = {"name": name, "value": "".join(value), "domain": domain.removeprefix("#HttpOnly_"), "path": path}
    return cookie | {"expires": int(expires) or -1, "secure": secure == "TRUE", "httpOnly": domain.startswith("#")}


def from_browser(cookie: Any) -> str:
    domain, expires = "#HttpOnly_" * cookie["httpOnly"] + cookie["domain"], str(max(int(cookie["expires"]), 0))
    subdomains, secure = (str(flag).upper() for flag in (cookie["domain"].startswith("."), cookie["secure"]))
    return "\t".join((domain, subdomains, cookie["path"], secure, expires, cookie["name"], cookie["value"]))
