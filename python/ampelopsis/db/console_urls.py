"""The console's queries about URLs: problems, search hits and one page's details."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ampelopsis.db.session import Session


class Referrer(NamedTuple):
    """A page that links to a URL. `through` is the URL that it names, if that one redirects."""

    url: str
    anchor: str | None
    through: str | None


class ProblemRow(NamedTuple):
    """A URL that failed, was skipped or was partly read, with some of the pages that link to it."""

    url: str
    state: str
    reason: str
    status: int | None
    detail: str | None
    referrers: list[Referrer]
    found_on: str | None


class SearchHit(NamedTuple):
    """A page that matches a search, and how many do in all."""

    url: str
    title: str | None
    matches: int
    snippet: str
    link: str | None = None

    @property
    def pieces(self) -> list[str]:
        """The snippet in pieces, of which every second one is a matching word."""
        return self.snippet.replace("\x03", "\x02").split("\x02")


class PageDetails(NamedTuple):
    """A URL with its stored version, if it has one."""

    host_id: int
    id: int
    url: str
    version: int | None
    fetched_at: datetime | None
    content_type: str | None
    size: int | None
    title: str | None
    description: str | None
    lang: str | None
    parsed: bool


class AttemptHead(NamedTuple):
    """One attempt to fetch a URL. It has no `head` if no response came."""

    attempt: int
    fetched_at: datetime
    reason: str | None
    detail: str | None
    head: str | None


class LinkCount(NamedTuple):
    """How many pages link to a URL. It is not exact if counting stopped early, or too many URLs redirect to it."""

    pages: int
    is_exact: bool


class OutgoingLink(NamedTuple):
    """A link and the state of its target."""

    url: str
    state: str
    status: int | None
    reason: str | None
    anchor: str | None


class ItemText(NamedTuple):
    """An extracted item, as indented JSON, and the `length` of that before it was cut."""

    extractor: str
    data: str
    length: int


def _host_range(host_id: int | None) -> dict[str, int]:
    first, last = (0, 2**31 - 1) if host_id is None else (host_id, host_id)
    return {"first_host": first, "last_host": last}


def count_reasons(session: Session, reasons: Sequence[str], host_id: int | None, *, cap: int) -> dict[str, int]:
    """How many URLs have each reason, on one host or on all. Counting stops at `cap`, and zeros are left out."""
    return dict(session.rows("console_reasons", reasons=list(reasons), cap=cap, **_host_range(host_id)))


def problems(
    session: Session, reasons: Sequence[str], host_id: int | None, *, offset: int, limit: int, referrers: int
) -> list[ProblemRow]:
    """The URLs that have one of these reasons, on one host or on all."""
    rows = session.dicts(
        "console_problems",
        reasons=list(reasons),
        offset=offset,
        limit=limit,
        referrers=referrers,
        **_host_range(host_id),
    )
    for row in rows:
        row["referrers"] = [Referrer(**each) for each in row["referrers"]]
    return [ProblemRow(**row) for row in rows]


def index_is_behind(session: Session) -> bool:
    """Whether pages have changed since the search index was brought up to date."""
    return bool(session.value("console_index_is_behind"))


def search(session: Session, words: str, under: str | None, *, offset: int, limit: int, cap: int) -> list[SearchHit]:
    """Searches the index as it stands, ranking only the first `cap` matches."""
    return session.records(SearchHit, "console_search", words=words, under=under, offset=offset, limit=limit, cap=cap)


def page(session: Session, url: str) -> PageDetails | None:
    """A URL's details, or None if the crawl has not seen it."""
    return next(iter(session.records(PageDetails, "console_page", url=url)), None)


def _key(page: PageDetails) -> dict[str, int]:
    return {"host_id": page.host_id, "url_id": page.id}


def text(session: Session, page: PageDetails) -> str:
    """The text of a page's stored version, which is empty if there is none."""
    return next((row[0] or "" for row in session.rows("console_text", attempt=page.version, **_key(page))), "")


def responses(session: Session, page: PageDetails) -> list[int]:
    """The numbers of a URL's attempts, the latest first."""
    return [row[0] for row in session.rows("console_attempts", **_key(page))]


def response(session: Session, page: PageDetails, attempt: int) -> AttemptHead | None:
    """What came of one attempt."""
    return next(iter(session.records(AttemptHead, "console_response", attempt=attempt, **_key(page))), None)


def count_links_in(session: Session, page: PageDetails, *, cap: int) -> LinkCount:
    """Counts the pages that link to this one, no further than `cap`."""
    return session.records(LinkCount, "console_count_links_in", cap=cap, **_key(page))[0]


def links_in(session: Session, page: PageDetails, *, offset: int, limit: int) -> list[Referrer]:
    """The other pages that link to this one, directly or through redirects, each once."""
    return session.records(Referrer, "console_links_in", offset=offset, limit=limit, **_key(page))


def count_links_out(session: Session, page: PageDetails) -> int:
    """How many rows a page has in the view `links`."""
    return int(session.value("console_count_links_out", **_key(page)))


def links_out(session: Session, page: PageDetails, *, offset: int, limit: int) -> list[OutgoingLink]:
    """A page's links, in their order on the page."""
    return session.records(OutgoingLink, "console_links_out", offset=offset, limit=limit, **_key(page))


def count_items(session: Session, page: PageDetails) -> int:
    """How many items were extracted from a page's stored version."""
    return int(session.value("console_count_items", attempt=page.version, **_key(page)))


def items(session: Session, page: PageDetails, *, offset: int, limit: int, length: int) -> list[ItemText]:
    """The items of a page's stored version, each cut to `length` characters."""
    return session.records(
        ItemText, "console_items", attempt=page.version, offset=offset, limit=limit, length=length, **_key(page)
    )


def fetch_again(session: Session, url: str) -> int:
    """Puts one URL back in the queue, and returns how many URLs that queued."""
    return int(session.value("console_fetch_again", url=url))
