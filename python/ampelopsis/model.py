"""The plain values that the layers pass to each other, and to the user."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

FAILED_REASONS = (
    *("http_error", "dns", "connect", "tls", "timeout", "truncated", "too_large", "redirect_loop", "bad_response"),
    *("robots_unavailable", "blocked", "crashed"),
)
SKIPPED_REASONS = (
    *("off_scope", "robots", "filtered", "too_deep", "url_too_long", "trap", "duplicate", "mime_type"),
    *("private_address", "page_limit", "nofollow"),
)
FLAWED_REASONS = ("parse_error", "too_many_links")

Role = Literal["page", "sitemap", "probe"]
Outlook = Literal["unseeded", "working", "waiting", "complete"]


@dataclass(slots=True)
class Link:
    """A link on a page."""

    url: str
    anchor: str = field(default="", kw_only=True)
    kind: str = field(default="link", kw_only=True)
    nofollow: bool = field(default=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Page:
    """A stored page. What the parser reads is None until it has read it."""

    url: str
    host: str
    status: int
    content_type: str
    headers: dict[str, str] = field(repr=False)
    depth: int
    fetched_at: datetime
    title: str | None
    description: str | None
    lang: str | None
    text: str | None = field(repr=False)
    body: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Status:
    """A crawl's counters. The first four count URLs by state."""

    queued: int
    fetched: int
    failed: int
    skipped: int
    pages: int
    unparsed: int
    body_bytes: int
    stored_bytes: int
    outlook: Outlook
    downloaders: int
    parsers: int

    @property
    def complete(self) -> bool:
        return self.outlook == "complete"


class Claim(NamedTuple):
    """A URL that a downloader has taken off the queue."""

    id: int
    url: str
    depth: int
    role: Role
    seed: bool
    guessed: bool
    tries: int
    strikes: int
    hops: int
    streak: int
    mark: int | None


class Verdict(NamedTuple):
    """Why a URL was not fetched, or not well: a stable name, and the particulars in words."""

    reason: str
    detail: str | None = None

    @property
    def state(self) -> str:
        return "failed" if self.reason in FAILED_REASONS else "skipped"
