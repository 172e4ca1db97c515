"""The console's queries about URLs: problems, search hits, one page's details and a site's structure."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ampelopsis.db.session import Session

# A URL's host id and its own id.
UrlKey = tuple[int, int]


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
    """A URL with its stored version or, if it has none, its latest attempt."""

    host_id: int
    id: int
    url: str
    version: int | None
    fetched_at: datetime | None
    content_type: str | None
    size: int | None
    head: str | None
    title: str | None
    description: str | None
    lang: str | None
    text: str | None
    parsed: bool


class OutgoingLink(NamedTuple):
    """A link and the state of its target. `more` says that the page has a further part of links."""

    url: str
    state: str
    status: int | None
    reason: str | None
    anchor: str | None
    more: bool


class ItemText(NamedTuple):
    """An extracted item, as indented JSON."""

    extractor: str
    data: str


class LinkedUrl(NamedTuple):
    """A URL with its redirect, and the ids of the first pages on its host that it links to."""

    host_id: int
    id: int
    url: str
    state: str
    redirect_host: int | None
    redirect_id: int | None
    title: str | None
    targets: list[int]

    @property
    def leads_to(self) -> list[UrlKey]:
        """Where it redirects to or, if it does not, what it links to."""
        if self.redirect_host is not None and self.redirect_id:
            return [(self.redirect_host, self.redirect_id)]
        return [(self.host_id, target) for target in self.targets]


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


def page(session: Session, url: str, *, text_length: int) -> PageDetails | None:
    """A URL's details with the start of its text, or None if the crawl has not seen it."""
    return next(iter(session.records(PageDetails, "console_page", url=url, text_length=text_length)), None)


def links_in(session: Session, page: PageDetails, *, limit: int) -> list[Referrer]:
    """Some of the pages that link to this one."""
    return session.records(Referrer, "console_links_in", host_id=page.host_id, url_id=page.id, limit=limit)


def links_out(session: Session, page: PageDetails, *, part: int) -> list[OutgoingLink]:
    """One part of a page's links, in their order on the page."""
    return session.records(OutgoingLink, "console_links_out", host_id=page.host_id, url_id=page.id, part=part)


def items(session: Session, page: PageDetails, *, limit: int) -> list[ItemText]:
    """The first items that were extracted from a page's stored version."""
    return session.records(
        ItemText, "console_items", host_id=page.host_id, url_id=page.id, attempt=page.version, limit=limit
    )


def front_page(session: Session, host_id: int) -> str | None:
    """The URL that a host's structure is drawn from: its first fetched page, if it has one."""
    return next((row[0] for row in session.rows("console_front_page", host_id=host_id)), None)


def linked_urls(session: Session, keys: Sequence[UrlKey], *, with_links: bool) -> list[LinkedUrl]:
    """The URLs that have these keys. Their `targets` are empty unless `with_links`."""
    host_ids, url_ids = [key[0] for key in keys], [key[1] for key in keys]
    return session.records(LinkedUrl, "console_nodes", host_ids=host_ids, url_ids=url_ids, with_links=with_links)


def fetch_again(session: Session, url: str) -> int:
    """Puts one URL back in the queue, and returns how many URLs that queued."""
    return int(session.value("console_fetch_again", url=url))
