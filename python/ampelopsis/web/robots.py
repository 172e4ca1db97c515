"""robots.txt, by RFC 9309, with Crawl-delay and Sitemap; and the X-Robots-Tag header."""

import re
from array import array
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from ampelopsis.errors import UsageError

TOKEN = "ampelopsis"
MAX_SIZE = 512 * 1024
MAX_CRAWL_DELAY = 86400.0

_LINES = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_LINE = re.compile(r"\s*(user[- ]?agent|allow|disallow|crawl-delay|site-?map)\s*[:\s]\s*(.*?)\s*", re.IGNORECASE)
_TO_UNIFY = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9._~/:?@!&()+,;=\[\]-]")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_VALUED_DIRECTIVES = ("unavailable_after", "max-")
_NONE_AS_VALUE = re.compile(r"(?:[:=]|-preview)\s*none\b")


def _unify_one(match: re.Match[str]) -> str:
    text = match[0]
    if len(text) == 3:
        char = chr(int(text[1:], 16))
        return char if _UNRESERVED.match(char) else text.upper()
    return "".join(f"%{byte:02X}" for byte in text.encode(errors="replace"))


def _unified(path: str) -> str:
    """One spelling for each octet, so that /é, /%c3%a9 and /%C3%A9 compare equal."""
    return _TO_UNIFY.sub(_unify_one, path)


class _Rule(NamedTuple):
    """A pattern in unified spelling, so that its * and $ are never the path's own, and where its line is."""

    pattern: str
    allow: bool
    line: int
    offset: int

    @property
    def precedence(self) -> tuple[int, bool]:
        return len(self.pattern), self.allow


class _RuleTable:
    """Rules packed into a string and arrays. An object for each would take many times the size of the file."""

    def __init__(self, rules: list[_Rule]) -> None:
        self._patterns = "".join(rule.pattern + "\n" for rule in rules)
        self._starts = array("I", accumulate((len(rule.pattern) + 1 for rule in rules), initial=0))
        self._allows = bytes(rule.allow for rule in rules)
        self._lines = array("I", (rule.line for rule in rules))
        self._offsets = array("I", (rule.offset for rule in rules))

    def _pattern(self, n: int) -> str:
        return self._patterns[self._starts[n] : self._starts[n + 1] - 1]

    def _rule(self, n: int) -> _Rule:
        return _Rule(self._pattern(n), bool(self._allows[n]), self._lines[n], self._offsets[n])

    def longest_prefix(self, path: str) -> _Rule | None:
        """By binary search, in a table that is sorted by pattern."""
        end = len(self._allows)
        while end := bisect_right(range(end), path, key=self._pattern):
            if path.startswith(pattern := self._pattern(end - 1)):
                return self._rule(end - 1)
            # A shorter rule that fits must lie within what these two have in common.
            path = path[: next(n for n, char in enumerate(path) if char != pattern[n])]
        return None

    def first_match(self, path: str) -> _Rule | None:
        for n, pattern in enumerate(self._patterns.splitlines()):
            first, *parts = pattern.split("*")
            if path.startswith(first) and _has_in_order(path, parts, len(first)):
                return self._rule(n)
        return None


def _has_in_order(path: str, parts: list[str], position: int) -> bool:
    for part in parts:
        if (position := path.find(part, position)) < 0:
            return False
        position += len(part)
    return True


class Robots:
    """What a robots.txt tells this crawler. Hosts with the same text share one, so it is never changed."""

    def __init__(self, text: str, rules: Collection[_Rule], crawl_delay: float, sitemaps: list[str]) -> None:
        self.text, self.crawl_delay, self.sitemaps = text, crawl_delay, sitemaps
        self._has_rules = bool(rules)
        self._plain = _RuleTable(sorted(rule for rule in rules if "*" not in rule.pattern))
        wild = (rule for rule in rules if "*" in rule.pattern)
        self._wild = _RuleTable(sorted(wild, key=attrgetter("precedence"), reverse=True))

    def refusal(self, target: str) -> str | None:
        """The line that disallows a path and query, if one does."""
        if not self._has_rules or target == "/robots.txt":
            return None
        path = _unified(target) + "$"
        matches = filter(None, (self._plain.longest_prefix(path), self._wild.first_match(path)))
        rule = max(matches, key=attrgetter("precedence"), default=None)
        if rule is None or rule.allow:
            return None
        line = next(_LINES.finditer(self.text, rule.offset))[1]
        return f"robots.txt line {rule.line}: {_without_comment(line)[:200]}"


def directives(content: str) -> list[str]:
    """The words of a robots meta tag. The `none` in `max-image-preview: none` is a value, and not one of them."""
    return re.findall(r"[^\s,;]+", _NONE_AS_VALUE.sub(" ", content.lower()))


def header_directives(headers: Mapping[str, str]) -> list[str]:
    """What X-Robots-Tag tells all crawlers, or this one."""
    found: list[str] = []
    for line in headers.get("x-robots-tag", "").lower().split("\n"):
        applies = True
        for part in line.split(","):
            agent, colon, rest = (piece.strip() for piece in part.partition(":"))
            if colon and not agent.startswith(_VALUED_DIRECTIVES) and " " not in agent:
                applies, part = agent == TOKEN, rest
            if applies:
                found += directives(part)
    return found


def to_text(body: bytes) -> str:
    """The whole lines within the size limit. Bytes that are not UTF-8 become their escapes."""
    if len(body) > MAX_SIZE:
        body = body[: max(body.rfind(b"\n", 0, MAX_SIZE), body.rfind(b"\r", 0, MAX_SIZE), 0)]
    # Editors leave parts of a byte-order mark, two of them, or one that was encoded twice.
    text = body.lstrip(BOM_UTF8).decode("utf-8", "surrogateescape").lstrip(BOM_UTF8.decode("latin-1"))
    return re.sub("[\udc80-\udcff\0]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)


def read_file(path: str) -> str:
    """The text of a robots_file, which stands in for a site's own."""
    try:
        return to_text(Path(path).read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read this crawl's robots_file, {path}: {error.strerror}.") from None


_in_use: WeakValueDictionary[str, Robots] = WeakValueDictionary()


def parse(text: str) -> Robots:
    """The rules in a text. One that is already in use is not parsed again."""
    return _in_use.get(text) or _in_use.setdefault(text, _parse(text))


@dataclass
class _Group:
    rules: dict[str, _Rule] = field(default_factory=dict)
    crawl_delay: float = 0.0

    def add(self, key: str, value: str, line: int, offset: int) -> None:
        if key == "crawl-delay":
            if number := re.match(r"[0-9]*[.,]?[0-9]+", value):
                self.crawl_delay = max(self.crawl_delay, min(float(number[0].replace(",", ".")), MAX_CRAWL_DELAY))
        elif value:
            pattern = "*".join(map(_unified, value.removesuffix("$").split("*"))) + "$" * value.endswith("$")
            if key == "allow" or pattern not in self.rules:
                self.rules[pattern] = _Rule(pattern, key == "allow", line, offset)


def _without_comment(line: str) -> str:
    return " ".join(line.partition("#")[0].split())


def _parse(text: str) -> Robots:
    groups = {TOKEN: _Group(), "*": _Group()}
    named = False
    agents: set[str] = set()
    in_rules = False
    sitemaps = []
    for number, line in enumerate(_LINES.finditer(text), 1):
        match = _LINE.fullmatch(_without_comment(line[1]) + " ")
        if not match:
            continue
        key, value = match[1].lower(), match[2].removeprefix(":").strip()
        if key.startswith("site"):
            sitemaps += [value] if value else []
        elif key.startswith("user"):
            if in_rules:
                agents, in_rules = set(), False
            agent = "*" if value.split()[:1] == ["*"] else re.split(r"[^a-z_-]", value.lower())[0]
            agents |= {agent} & groups.keys()
            named |= agent == TOKEN
        else:
            in_rules = True
            for agent in agents:
                groups[agent].add(key, value, number, line.start())
    group = groups[TOKEN if named else "*"]
    return Robots(text, group.rules.values(), group.crawl_delay, sitemaps)
