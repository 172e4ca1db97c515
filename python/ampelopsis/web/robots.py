"""robots.txt, by RFC 9309, with Crawl-delay and Sitemap; and the X-Robots-Tag header."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ampelopsis.errors import UsageError

TOKEN = "ampelopsis"
MAX_SIZE = 512 * 1024
MAX_CRAWL_DELAY = 86400.0

_LINE = re.compile(r"\s*(user[- ]?agent|allow|disallow|crawl-delay|site-?map)\s*[:\s]\s*(.*?)\s*", re.IGNORECASE)
_TO_UNIFY = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9._~/:?@!&()+,;=\[\]-]")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_VALUED_DIRECTIVES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")


def _unify_one(match: re.Match[str]) -> str:
    text = match[0]
    if len(text) == 3:
        char = chr(int(text[1:], 16))
        return char if _UNRESERVED.match(char) else text.upper()
    return "".join(f"%{byte:02X}" for byte in text.encode(errors="replace"))


def _unified(path: str) -> str:
    """One spelling for each octet, so that /é, /%c3%a9 and /%C3%A9 compare equal."""
    return _TO_UNIFY.sub(_unify_one, path)


class Rule(NamedTuple):
    length: int
    allow: bool
    # What lies between the wildcards, and whether the last part must end the path.
    parts: list[str]
    anchored: bool
    source: str

    def matches(self, path: str) -> bool:
        if not path.startswith(self.parts[0]):
            return False
        position = len(self.parts[0])
        if len(self.parts) == 1:
            return not self.anchored or position == len(path)
        for part in self.parts[1:]:
            if (position := path.find(part, position)) < 0:
                return False
            position += len(part)
        return not self.anchored or path.endswith(self.parts[-1])


@dataclass
class Robots:
    """The rules for this crawler, the most specific first."""

    rules: list[Rule] = field(default_factory=list)
    crawl_delay: float = 0.0
    sitemaps: list[str] = field(default_factory=list)

    def refusal(self, target: str) -> str | None:
        """The line that disallows a path and query, if one does."""
        if self.rules and target != "/robots.txt":
            path = _unified(target)
            for rule in self.rules:
                if rule.matches(path):
                    return None if rule.allow else rule.source
        return None


def header_directives(headers: Mapping[str, str]) -> list[str]:
    """What X-Robots-Tag tells all crawlers, or this one."""
    found: list[str] = []
    for line in headers.get("x-robots-tag", "").lower().split("\n"):
        applies = True
        for part in line.split(","):
            agent, colon, rest = (piece.strip() for piece in part.partition(":"))
            if colon and agent not in _VALUED_DIRECTIVES and " " not in agent:
                applies, part = agent == TOKEN, rest
            if applies:
                found += part.split()
    return found


def to_text(body: bytes) -> str:
    """The whole lines within the size limit. Bytes that are not UTF-8 become their escapes."""
    if len(body) > MAX_SIZE:
        body = body[: max(body.rfind(b"\n", 0, MAX_SIZE), body.rfind(b"\r", 0, MAX_SIZE), 0)]
    text = body.decode("utf-8-sig", "surrogateescape")
    return re.sub("[\udc80-\udcff\0]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)


def read_file(path: str) -> str:
    """The text of a robots_file, which stands in for a site's own."""
    try:
        return to_text(Path(path).read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read this crawl's robots_file, {path}: {error.strerror}.") from None


def parse(text: str) -> Robots:
    groups = {TOKEN: Robots(), "*": Robots()}
    named = False
    agents: set[str] = set()
    in_rules = False
    sitemaps = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        match = _LINE.fullmatch(" ".join(line.partition("#")[0].split()) + " ")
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
                _add(groups[agent], key, value, f"robots.txt line {number}: {match[0].strip()[:200]}")
    robots = groups[TOKEN if named else "*"]
    robots.rules.sort(reverse=True)
    robots.sitemaps = sitemaps
    return robots


def _add(robots: Robots, key: str, value: str, source: str) -> None:
    if key == "crawl-delay":
        if number := re.match(r"[0-9]*[.,]?[0-9]+", value):
            robots.crawl_delay = max(robots.crawl_delay, min(float(number[0].replace(",", ".")), MAX_CRAWL_DELAY))
    elif value:
        anchored = value.endswith("$")
        parts = [_unified(part) for part in value.removesuffix("$").split("*")]
        robots.rules.append(Rule(len("*".join(parts)) + anchored, key == "allow", parts, anchored, source))
