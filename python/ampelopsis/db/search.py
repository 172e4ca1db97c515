"""The full-text index."""

from typing import Any, NamedTuple
from uuid import UUID

from ampelopsis.db.indexing import IndexPage
from ampelopsis.db.session import Session


class IndexStep(NamedTuple):
    # The key of the last URL that was looked at. Both are None at the end.
    after_host: int | None
    after_id: int | None
    indexed: int


class IndexMarks(NamedTuple):
    """The index is up to date when the two are equal."""

    mark: str | None
    indexed_as: str | None


class Ranked(NamedTuple):
    """A page in a ranking. Pages with the same digest are duplicates."""

    host_id: int
    url_id: int
    score: float
    digest: UUID
    is_copy: bool
    # Of the passage to show. Without one, the question's words choose.
    position: int | None = None
    # Its ranking stopped short of some pages that match.
    is_of_sample: bool = False


def marks(session: Session) -> IndexMarks:
    """Returns a fingerprint of the crawl as it is now, and as it was when last indexed."""
    return session.records(IndexMarks, "index_marks")[0]


def index_after(session: Session, step: IndexStep, max_urls: int) -> IndexStep:
    """Indexes the new pages among the URLs that follow a step."""
    return session.records(IndexStep, "index_some", host_id=step.after_host, url_id=step.after_id, max_urls=max_urls)[0]


def mark_indexed(session: Session, mark: str | None) -> None:
    """Records that the index has caught up with a fingerprint from `marks`."""
    session.run("index_done", mark=mark)


def hits(session: Session, words: str, max_rows: int, mode: str, under: str | None) -> list[dict[str, Any]]:
    """Returns the url, title, score, snippet and link of the best matches."""
    return session.dicts("search", words=words.replace("\0", " "), max_rows=max_rows, mode=mode, under=under)


def rank_by_terms(
    session: Session, words: str, max_rows: int, under: str | None, max_scored: int | None
) -> list[Ranked]:
    """The best pages by BM25, of all that match or of the first `max_scored`."""
    words = words.replace("\0", " ")
    return session.records(Ranked, "rank_by_terms", words=words, max_rows=max_rows, under=under, max_scored=max_scored)


def as_hits(session: Session, pages: list[Ranked], words: str, marks: str) -> list[dict[str, Any]]:
    """Gives these pages the fields of `hits`. In a snippet, the two characters of `marks` enclose each word."""
    return session.dicts(
        "show_hits",
        host_ids=[page.host_id for page in pages],
        url_ids=[page.url_id for page in pages],
        scores=[page.score for page in pages],
        positions=[page.position or 0 for page in pages],
        words=words.replace("\0", " "),
        marks=marks,
    )


def store_terms(session: Session, pages: list[IndexPage]) -> None:
    """Makes these pages' terms from their contents, and keeps the statistics in step."""
    session.call("store_terms", host_ids=[page.host_id for page in pages], url_ids=[page.url_id for page in pages])
