"""The plain values that the layers pass to each other, and to the user."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from datetime import date, datetime, timedelta
from typing import Any, Literal, NamedTuple, TypedDict

FAILED_REASONS = (
    *("http_error", "dns", "connect", "tls", "timeout", "truncated", "too_large", "redirect_loop", "bad_response"),
    *("robots_unavailable", "blocked", "crashed", "logged_out"),
)
SKIPPED_REASONS = (
    *("off_scope", "robots", "filtered", "too_deep", "url_too_long", "trap", "duplicate", "mime_type"),
    *("private_address", "page_limit", "nofollow", "expired", "action"),
)
FLAWED_REASONS = ("parse_error", "too_many_links")

MAX_LINKS = 50_000

# A length of time and a point in time, as text or as Python has them.
Period = str | float | timedelta
Moment = Period | date

Role = Literal["page", "sitemap", "probe", "asset"]
Severity = Literal["error", "warning", "notice"]
# The worst first.
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "notice")
Outlook = Literal["unseeded", "working", "waiting", "complete"]


@dataclass(slots=True)
class Link:
    """A link on a page, or one that a parser makes up. From `priority` to `parser` are a seed's options."""

    url: str
    _: KW_ONLY
    anchor: str = ""
    kind: str = "link"
    nofollow: bool = False
    priority: int | None = None
    now: bool = False
    not_before: Moment | None = None
    deadline: Moment | None = None
    expires: Period | None = None
    refresh: bool = False
    max_fetches: int | None = None
    meta: Any = None
    parser: str | Callable[..., Any] | None = None
    # A POST sends the fields of a form, or data as JSON.
    method: str = "GET"
    form: Any = None
    json: Any = None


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
    drivers: int
    # About how many pages wait for the index stage.
    unindexed: int = 0

    @property
    def complete(self) -> bool:
        return self.outlook == "complete"


class Ranking(NamedTuple):
    pages: int
    links: int
    # How many pages match paydirt_rx, if that is set.
    wanted: int | None


class Change(NamedTuple):
    """An entry in the feed of changes. Give its cursor to changes_since for those after it."""

    cursor: int
    url: str
    change: str
    changed_at: datetime


class StoredCopy(TypedDict):
    """What the crawl already has of a URL: the body's hash in hex, its head, and whether a browser made it."""

    hash: str
    head: str
    rendered: bool | None


class Post(NamedTuple):
    """What makes a request a POST."""

    content_type: str
    body: bytes


class Claim(NamedTuple):
    """A URL that a downloader has taken off the queue. The fields are columns of amp_url, but for the last three."""

    id: int
    url: str
    depth: int
    role: Role = "page"
    seed: bool = False
    guessed: bool = False
    tries: int = 0
    strikes: int = 0
    hops: int = 0
    streak: int = 0
    mark: int | None = None
    attempts: int = 0
    priority: int = 0
    meta: Any = None
    parser: str | None = None
    urgent: bool = False
    needed: bool = False
    insist: bool = False
    is_action: bool = False
    post: str | None = None
    # It was claimed to be given its place in the order, not to be fetched.
    unscored: bool = False
    expired: bool | None = None
    stored_copy: StoredCopy | None = None

    @property
    def is_users_own(self) -> bool:
        """The user asked for this very request, as a seed or as a POST."""
        return (self.seed and not self.hops) or self.post is not None

    @property
    def is_guessed_sitemap(self) -> bool:
        """Nothing named it, so it is forgotten unless a sitemap is there. A seed's guess is its scheme."""
        return self.guessed and not self.seed and not self.attempts


class Verdict(NamedTuple):
    """Why a URL was not fetched, or not well: a stable name, and the particulars in words."""

    reason: str
    detail: str | None = None

    @property
    def state(self) -> str:
        return "failed" if self.reason in FAILED_REASONS else "skipped"


class Finding(NamedTuple):
    """A problem on a page, as in the view findings, whose `detail` is its `place` and its `cause`."""

    url: str
    problem: str
    severity: Severity
    target_url: str | None
    place: str | None
    cause: str | None
    first_seen_at: datetime
    is_new: bool

    @property
    def detail(self) -> str:
        return ": ".join(filter(None, (self.place, self.cause)))


class SiteFolder(NamedTuple):
    """A built site: the real path of its folder, and the URL at which that is served, with a final slash."""

    path: str
    base: str
