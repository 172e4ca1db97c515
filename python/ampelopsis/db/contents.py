"""Pages' main contents, their passages, and the feed of their changes."""

from datetime import datetime
from typing import NamedTuple

from ampelopsis.db.records.indexing import NewContent, NewPassage
from ampelopsis.db.session import Session
from ampelopsis.model import Change
from ampelopsis.readers.passages import Passage


def store(session: Session, contents: list[NewContent], passages: list[NewPassage]) -> None:
    """Replaces these pages' contents and passages, and adds what differs to the feed."""
    session.call("store_contents", contents=contents, passages=passages)


def changes_since(session: Session, cursor: int, max_rows: int, since: datetime | None = None) -> list[Change]:
    """Returns the next entries in the feed of contents, less those from before `since`."""
    return session.records(Change, "content_changes_since", cursor=cursor, max_rows=max_rows, since=since)


class SectionedContent(NamedTuple):
    title: str | None
    markdown: str | None
    fetched_at: datetime
    problem: str | None
    passages: list[Passage]


def read(session: Session, url: str) -> SectionedContent | None:
    """A page's content with its passages in order, as of one moment."""
    for title, markdown, fetched_at, problem, passages in session.rows("page_content", url=url):
        cut = [Passage(fragment, tuple(headings), text) for fragment, headings, text in passages or ()]
        return SectionedContent(title, markdown, fetched_at, problem, cut)
    return None


class ContentCounts(NamedTuple):
    contents: int
    passages: int
    problems: int


def counts(session: Session) -> ContentCounts:
    """How many contents and passages there are, and how many pages have none because of a problem."""
    return session.records(ContentCounts, "content_counts")[0]
