"""The full-text index."""

from typing import Any, NamedTuple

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


def marks(session: Session) -> IndexMarks:
    """Returns a fingerprint of the crawl as it is now, and as it was when last indexed."""
    return session.records(IndexMarks, "index_marks")[0]


def index_after(session: Session, step: IndexStep, max_urls: int) -> IndexStep:
    """Indexes the new pages among the URLs that follow a step."""
    return session.records(IndexStep, "index_some", host_id=step.after_host, url_id=step.after_id, max_urls=max_urls)[0]


def mark_indexed(session: Session, mark: str | None) -> None:
    """Records that the index has caught up with a fingerprint from `marks`."""
    session.run("index_done", mark=mark)


def hits(session: Session, words: str, max_rows: int) -> list[dict[str, Any]]:
    """Returns the url, title, score and snippet of the best matches."""
    return session.dicts("search", words=words.replace("\0", " "), max_rows=max_rows)
