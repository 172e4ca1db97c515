"""Reading the current pages, and queueing them to be parsed again."""

from datetime import datetime
from typing import Any, NamedTuple

from ampelopsis.db import tasks
from ampelopsis.db.session import Session
from ampelopsis.model import Role


class PageRow(NamedTuple):
    # Give it to `after` for the pages that follow.
    key: tuple[int, int]
    # What is known of the page, by the names that Page gives its fields. There may be more than Page has.
    columns: dict[str, Any]
    dictionary_id: int | None
    frame: bytes


class CurrentResponse(NamedTuple):
    url: str
    head: str
    dictionary_id: int | None
    frame: bytes
    status: int
    content_type: str
    fetched_at: datetime
    depth: int
    role: Role
    parser: str | None
    meta: Any


class RecordKey(NamedTuple):
    host_id: int = 0
    url_id: int = 0
    attempt: int = 0
    after_extractor: str = ""
    position: int = 0


class ExtractorCount(NamedTuple):
    extractor: str
    records: int
    filled_fields: list[str]


class UnreadField(NamedTuple):
    """How many of a field's values could not be read, and one of them."""

    extractor: str
    field: str
    number: int
    url: str
    text: str
    problem: str


def after(session: Session, key: tuple[int, int], max_rows: int) -> list[PageRow]:
    """Returns the next pages with their compressed bodies. Start from the key (0, 0)."""
    rows = session.dicts("pages", host_id=key[0], url_id=key[1], max_rows=max_rows)
    return [PageRow((row["after_host"], row["after_id"]), row, row["dictionary_id"], row["frame"]) for row in rows]


def since(session: Session, cursor: int, max_rows: int) -> list[dict[str, Any]]:
    """Returns the next entries of the feed of changes: each one's `cursor`, and the columns that `after` gives."""
    return session.dicts("pages_since", cursor=cursor, max_rows=max_rows)


def records_after(
    session: Session, extractor: str | None, key: RecordKey, max_rows: int
) -> list[tuple[RecordKey, Any]]:
    """Returns the next records of current pages, each with its key. Start from RecordKey()."""
    rows = session.rows("records_after", extractor=extractor, max_rows=max_rows, **key._asdict())
    return [(RecordKey(*row[:-1]), row[-1]) for row in rows]


def current_response(session: Session, url: str) -> CurrentResponse | None:
    """Returns the response that is stored for a URL, or for the end of its redirects."""
    return next(iter(session.records(CurrentResponse, "stored_response", url=url)), None)


def extractor_counts(session: Session, extractors: list[str]) -> list[ExtractorCount]:
    """Counts every extractor's current records. For `extractors` it also lists the fields that have a value."""
    return session.records(ExtractorCount, "extraction", extractors=extractors)


def unread_fields(session: Session) -> list[UnreadField]:
    return session.records(UnreadField, "unread_fields")


def queue_reparse(session: Session, history: bool) -> None:
    """Queues every page for the parsers, and with `history` its earlier versions too."""
    tasks.run(session, "reparse", None, history=history)
