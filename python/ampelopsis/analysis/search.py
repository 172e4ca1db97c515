"""Full-text search. The SQL function does it all; here the index catches up in steps that can be shown, and killed."""

from collections.abc import Callable
from typing import Any

from ampelopsis.db import query
from ampelopsis.db.session import Session


def search(session: Session, words: str, limit: int, progress: Callable[[int], None] | None) -> list[dict[str, Any]]:
    mark, indexed_as = session.row("index_marks")
    if mark != indexed_as:
        host_id, url_id, done = 0, 0, 0
        while url_id is not None:
            host_id, url_id, indexed = session.row("index_some", host_id, url_id)
            done += indexed
            if progress and indexed:
                progress(done)
        session.rows("index_done", mark)
        query.freshen(session)
    return session.dicts("search", words.replace("\0", " "), limit)
