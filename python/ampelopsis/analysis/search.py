"""The modes of search, and what each reads. SQL does the ranking."""

from collections.abc import Iterator
from typing import Any

from ampelopsis.db import query
from ampelopsis.db import search as index
from ampelopsis.db.session import Session
from ampelopsis.errors import NotIndexedError, UsageError
from ampelopsis.web import seeds

# The products of the index stage that each mode reads. `all` needs its one only for the links.
MODES = {"all": ["content"], "any": ["terms"]}
STEP = 500


def catch_up_all(session: Session) -> Iterator[int]:
    """Indexes what is new for `all`. After each step through the URLs, yields how many pages that step added."""
    marks = index.marks(session)
    if marks.mark != marks.indexed_as:
        step = index.IndexStep(after_host=0, after_id=0, indexed=0)
        while step.after_id is not None:
            step = index.index_after(session, step, STEP)
            yield step.indexed
        index.mark_indexed(session, marks.mark)
        query.refresh_statistics(session)


def prefix_of(under: str) -> str:
    """A URL as the crawl spells it, and with no scheme if it was given none."""
    found = seeds.seed(under)
    if not isinstance(found, seeds.Seed):
        raise UsageError(f"Cannot search under {under!r}. Give a URL, such as example.org/docs.")
    return found.url.partition("://")[2] if found.guessed else found.url


def hits(session: Session, words: str, limit: int, mode: str, prefix: str | None) -> list[dict[str, Any]]:
    """The best matches in the index as it stands."""
    if mode != "all" and not all(index.has_product(session, name) for name in MODES[mode]):
        raise NotIndexedError(f"The crawl has not been indexed for the mode {mode}. Its owner must search so first.")
    return index.hits(session, words, limit, mode, prefix)
