"""The console's queries about a site's structure: where the links of its pages lead."""

from collections.abc import Sequence
from typing import NamedTuple

from ampelopsis.db.session import Session

# A URL's host id and its own id.
UrlKey = tuple[int, int]


class ClickTarget(NamedTuple):
    """A URL that a click ends at, after any redirects."""

    id: int
    url: str
    state: str
    is_stored: bool


def front_page(session: Session, host_id: int) -> str | None:
    """The URL that a host's structure is drawn from: its first fetched page, if it has one."""
    return next((row[0] for row in session.rows("console_front_page", host_id=host_id)), None)


def clicks(session: Session, host_id: int, url_ids: Sequence[int], *, max_links: int) -> list[list[UrlKey]]:
    """All that each page links to, for as many of the pages as have `max_links` together, and always for the first."""
    rows = session.rows("console_clicks", host_id=host_id, url_ids=list(url_ids), max_links=max_links)
    return [list(zip(host_ids, target_ids, strict=True)) for host_ids, target_ids in rows]


def destinations(session: Session, host_id: int, keys: Sequence[UrlKey]) -> dict[int, ClickTarget]:
    """Where a link to each of these URLs ends, by the URL's id. Those that end on another host are left out."""
    host_ids, url_ids = [key[0] for key in keys], [key[1] for key in keys]
    rows = session.rows("console_destinations", host_id=host_id, host_ids=host_ids, url_ids=url_ids)
    return {linked_id: ClickTarget(*rest) for linked_id, *rest in rows}


def titles(session: Session, host_id: int, url_ids: Sequence[int]) -> dict[int, str | None]:
    """The start of each page's title, by its id."""
    return dict(session.rows("console_titles", host_id=host_id, url_ids=list(url_ids)))


def earlier_referrer(session: Session, host_id: int, url_id: int) -> int | None:
    """The id of a page of the same host that links to this URL, and that the crawl met before it."""
    return next((row[0] for row in session.rows("console_earlier_referrer", host_id=host_id, url_id=url_id)), None)
