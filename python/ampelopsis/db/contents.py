"""Pages' main contents, their passages, and the feed of their changes."""

from typing import NamedTuple

from ampelopsis.db.records import NewContent, NewPassage
from ampelopsis.db.session import Session
from ampelopsis.model import Change


def store(session: Session, contents: list[NewContent], passages: list[NewPassage]) -> None:
    """Replaces these pages' contents and passages, and adds what differs to the feed."""
    session.call("store_contents", contents=contents, passages=passages)


def changes_since(session: Session, cursor: int, max_rows: int) -> list[Change]:
    """Returns the next entries in the feed of contents."""
    return session.records(Change, "content_changes_since", cursor=cursor, max_rows=max_rows)


class ContentCounts(NamedTuple):
    contents: int
    passages: int
    problems: int


def counts(session: Session) -> ContentCounts:
    """How many contents and passages there are, and how many pages have none because of a problem."""
    return session.records(ContentCounts, "content_counts")[0]
