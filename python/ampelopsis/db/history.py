"""Earlier versions of pages, and the feed of changes."""

from datetime import datetime
from typing import NamedTuple

from ampelopsis.db import bodies, tasks
from ampelopsis.db.session import Session
from ampelopsis.model import Change


class VersionEntry(NamedTuple):
    attempt: int
    fetched_at: datetime
    change: str | None
    is_kept: bool


class VersionContent(NamedTuple):
    attempt: int
    fetched_at: datetime
    change: str | None
    title: str | None
    text: str | None
    items: list[str]
    description: str | None
    recipe: int | None
    content_type: str
    head: str
    dictionary_id: int | None
    frame: bytes | None


class PastResponse(NamedTuple):
    head: str
    dictionary_id: int | None
    # None if keep_history has let the body go.
    frame: bytes | None


def version_list(session: Session, url: str) -> list[VersionEntry]:
    """Lists a URL's versions and the times that it was gone, the oldest first."""
    return session.records(VersionEntry, "version_list", url=url)


def contents(session: Session, url: str, attempts: list[int]) -> list[VersionContent]:
    """Returns the title, text and items of some versions of a URL, the oldest first."""
    return session.records(VersionContent, "versions", url=url, attempts=attempts)


def response_at(session: Session, url: str | None, at: datetime) -> PastResponse | None:
    """Returns the version of a URL that was current at a time, if there was one."""
    return next(iter(session.records(PastResponse, "response_at", url=url, at=at)), None)


def changes_since(session: Session, cursor: int, max_rows: int) -> list[Change]:
    """Returns the next entries in the feed of changes."""
    return list(map(Change._make, session.rows("changes_since", cursor=cursor, max_rows=max_rows)))


def last_cursor(session: Session) -> int:
    """Returns a cursor that lies after every change so far."""
    return int(session.value("last_cursor"))


def change_counts(session: Session, cursor: int) -> dict[str, int]:
    """Counts the changes after a cursor, by kind."""
    return dict(session.rows("change_counts", cursor=cursor))


def settle_items(session: Session) -> None:
    """Decides which of the records that joined or left a page have come, gone or moved, if the crawl is idle."""
    session.run("settle_items")


def prune(session: Session) -> None:
    """Drops the versions that keep_history no longer keeps."""
    if session.value("limits_history"):
        tasks.run(session, "prune", None)
    bodies.drop_orphans(session)
