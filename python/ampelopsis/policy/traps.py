"""Parts of a site that never end.

Some show in the URL alone: segments that repeat, and parameters that name a visit and not a page.

Others show only along a chain of links: a calendar whose next month is always as empty as this one,
or a server that gives the same page under any path, so that its relative links go ever deeper.
A link that could extend such a chain carries a *mark* of the page it is on. If the page it leads to
has the same mark, the *streak* grows, and at a limit the chain is cut. A link to another page number
carries none, so pagination is never cut, however dull.

Pages that differ only in figures or images may be a table of rates or a comic strip, or an empty calendar
that says how long it took to make. So they lengthen the streak too, but slowly.
"""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date
from hashlib import blake2b
from typing import NamedTuple

from ampelopsis.model import Link
from ampelopsis.readers.html.images import image_paths
from ampelopsis.web.urls import folder_of, target_of

CALENDAR_STREAK = 3000
# What a page adds if its figures and images are the same too: then 60 reach the limit.
ALIKE = 50
ECHO_STREAK = 2

_ALWAYS = (
    r"utm_\w+|mtm_\w+|pk_(?:campaign|kwd|source|medium)|gclid|gclsrc|gbraid|wbraid|dclid|fbclid|msclkid|yclid|twclid"
    r"|ttclid|igshid|srsltid|mc_cid|mc_eid|mkt_tok|_ga|_gl|_hsenc|_hsmi|jsessionid|phpsessid|aspsessionid\w*|cfid"
    r"|cftoken|oscsid|zenid"
)
# These also name things that are pages, so their value must look like a token.
_IF_TOKEN = r"sid|sess|sessid|session|session_?id"
_WORD = r"(?-i:(?<![^\W_])(?![a-f]+(?![a-z]))[A-Za-z][a-z]{2,}(?![^\W_]))"
_TOKEN = rf"(?=.*[a-z])(?=.*\d)(?!.*{_WORD}.*{_WORD})[\w.%-]{{16,}}"
_NOISE = re.compile(rf"(?:{_ALWAYS})=.*|(?:{_IF_TOKEN})={_TOKEN}", re.IGNORECASE)
_PATH_NOISE = re.compile(r";(?:jsessionid|phpsessid|sessionid)=[^/;]*|/\(S\([a-z0-9]{24}\)\)(?=/)", re.IGNORECASE)
_YEAR = r"(?:1[6-9]|2[0-9])\d\d"
_FOUR_DIGITS = re.compile(r"\d{4}")
_DATE = re.compile(
    rf"(?<![\dA-Za-z])({_YEAR})(?:[-/_.]W?(?:[0-4]?\d|5[0-3])|(?:0[1-9]|1[0-2])(?:[0-3]\d)?(?=$|[&/.T]))(?!\d)"
    rf"|(?<!\d)[0-3]?\d(?:[-/_.]|%2F)({_YEAR})(?!\d)"
    rf"|(?:year|yr|[?&]y|calendar)[=/]({_YEAR})(?!\d)"
    rf"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/_]({_YEAR})(?!\d)"
    r"|(?:date|day|week|month|time|start|ts)=(\d{9,10})(?!\d)",
    re.IGNORECASE,
)
_PAGE_NUMBER = re.compile(r"[?&/](?:page|paged|pg|page_?num(?:ber)?)[=/-]\d+/?", re.IGNORECASE)
# Numbers that are no day, week, minute or year.
_FIGURE = re.compile(rf"(?<!\d)(?!(?:[0-5]?\d|{_YEAR})(?!\d))\d+")
_MONTH_OR_NUMBER = re.compile(
    r"\d+|\b(?:jan|feb)(?:r?uary)?\b|\b(?:mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|oct(?:ober)?)\b"
    r"|\b(?:sept?|nov|dec)(?:ember)?\b",
    re.IGNORECASE,
)


def without_noise(url: str) -> str:
    """Without well-known session and tracking parameters."""
    if "=" not in url and "(" not in url:
        return url
    if "#" in url:
        page, _, route = url.partition("#")
        return f"{without_noise(page)}#{route}"
    path, mark, query = url.partition("?")
    path = _PATH_NOISE.sub("", path)
    pairs = query.split("&")
    kept = [pair for pair in pairs if not _NOISE.fullmatch(pair)]
    return path + mark + "&".join(kept) if kept else path


def repetition(url: str) -> str | None:
    """What keeps repeating in a URL, if anything does. Numbers, as in tiles and dates, may repeat more."""
    path, _, query = url.partition("?")
    if path.count("/") > 5:
        segment, times = max(
            Counter(path.split("/")[3:]).items(), key=lambda each: each[1] - (4 if len(each[0]) < 3 else 0)
        )
        if times > (7 if len(segment) < 3 else 3):
            return f"its path repeats /{segment[:50]} {times} times"
    if query.count("&") > 1:
        pair, times = Counter(query.split("&")).most_common(1)[0]
        if times > 3 and pair[-1:] not in ("", "="):
            return f"its query repeats {pair[:50]} {times} times"
    if query and ("%25252525" in query or "amp;amp;amp;" in query or query.count("?") > 4):
        return "its query is wrapped in itself again and again"
    return None


class Step(NamedTuple):
    """What a link passes on to its target."""

    streak: int = 0
    mark: int | None = None
    cut: bool = False


PLAIN = Step()


def _year(url: str) -> int | None:
    target = target_of(url)
    match = _FOUR_DIGITS.search(target) and _DATE.search(target)
    if not match:
        return None
    return 1970 + int(match[5]) // 31_556_952 if match[5] else int(match[match.lastindex or 0])


def _shape(url: str) -> str:
    return _MONTH_OR_NUMBER.sub("0", url)


def _unpaged(url: str) -> str:
    return _PAGE_NUMBER.sub("", url).rstrip("/")


def _mark(outline: str, particulars: str) -> int:
    """Its upper half is of the outline."""
    halves = (blake2b(each.encode(), digest_size=4).digest() for each in (outline, particulars))
    return int.from_bytes(b"".join(halves), signed=True)


def _is_far_ahead(year: int, streak: int) -> bool:
    """A number such as 2456 is more likely an id, unless a chain has led there."""
    ahead = year - date.today().year
    return ahead > 1 and (ahead < 70 or streak > 0)


class Chain:
    """One page's place in the chain of links that led to it."""

    def __init__(
        self, url: str, arrived: Step, content_hash: bytes, body: bytes, text: str, links: Sequence[Link]
    ) -> None:
        self._arrived = arrived
        self._folder = folder_of(url)
        self._content = int.from_bytes(content_hash[:8], signed=True)
        self._shape: str | None = None
        if year := _year(url):
            self._shape, self._unpaged = _shape(url), _unpaged(url)
            # The mark ignores all that differs between two empty months, in any language.
            targets = sorted({_shape(link.url) if _year(link.url) else without_noise(link.url) for link in links})
            words = sum(word.isalpha() for word in text.split())
            self._calendar = _mark(f"{words} {targets}", f"{_FIGURE.findall(text)} {image_paths(body)}")
            if arrived.mark is None:
                self._streak = arrived.streak
            elif arrived.mark == self._calendar or _is_far_ahead(year, arrived.streak):
                self._streak = min(arrived.streak + ALIKE, CALENDAR_STREAK)
            elif arrived.mark >> 32 == self._calendar >> 32:
                self._streak = min(arrived.streak + 1, CALENDAR_STREAK)
            else:
                self._streak = 0

    def step(self, target: str) -> Step:
        if self._shape and _year(target):
            if _unpaged(target) == self._unpaged:
                return Step(self._streak)
            mark = self._calendar if _shape(target) == self._shape else None
            if mark or not self._deeper(target):
                return Step(self._streak, mark, self._streak >= CALENDAR_STREAK)
        if self._deeper(target):
            streak = self._arrived.streak + 1 if self._arrived.mark == self._content else 0
            return Step(streak, self._content, streak >= ECHO_STREAK)
        return PLAIN

    def _deeper(self, target: str) -> bool:
        return target.startswith(self._folder) and "/" in target[len(self._folder) :].partition("?")[0]
