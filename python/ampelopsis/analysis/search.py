"""Full-text search. The SQL function does it all; here the index catches up in steps that can be shown, and killed."""

from collections.abc import Callable, Iterator
from typing import Any

from ampelopsis.db import query
from ampelopsis.db import search as index
from ampelopsis.db.session import Session

STEP = 500


def catch_up(session: Session) -> Iterator[int]:
    """Indexes what is new. After each step through the URLs, yields how many pages that step added."""
    marks = index.marks(session)
    if marks.mark != marks.indexed_as:
        step = index.IndexStep(after_host=0, after_id=0, indexed=0)
        while step.after_id is not None:
            step = index.index_after(session, step, STEP)
            yield step.indexed
        index.mark_indexed(session, marks.mark)
        query.refresh_statistics(session)


def search(session: Session, words: str, limit: int, progress: Callable[[int], None] | None) -> list[dict[str, Any]]:
    """Brings the index up to date, and returns the best matches."""
    done = 0
    for indexed in catch_up(session):
        done += indexed
        if progress and indexed:
            progress(done)
    return index.hits(session, words, limit)
