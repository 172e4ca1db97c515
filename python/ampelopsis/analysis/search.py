"""Full-text search. The SQL function does it all; here the index catches up in steps that can be shown, and killed."""

from collections.abc import Callable, Iterator
from typing import Any

from ampelopsis.db import query
from ampelopsis.db.session import Session

STEP = 500


def catch_up(session: Session) -> Iterator[int]:
    """Indexes what is new. After each step through the URLs, yields how many pages that step added."""
    mark, indexed_as = session.row("index_marks")
    if mark != indexed_as:
        host_id, url_id = 0, 0
        while url_id is not None:
            host_id, url_id, indexed = session.row("index_some", host_id, url_id, STEP)
            yield indexed
        session.rows("index_done", mark)
        query.freshen(session)


def search(session: Session, words: str, limit: int, progress: Callable[[int], None] | None) -> list[dict[str, Any]]:
    done = 0
    for indexed in catch_up(session):
        done += indexed
        if progress and indexed:
            progress(done)
    return session.dicts("search", words.replace("\0", " "), limit)
