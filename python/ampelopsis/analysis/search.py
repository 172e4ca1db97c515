"""The modes of search, and what each reads. SQL ranks by words, and search_by_meaning.py by embeddings."""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from ampelopsis.config import Config
from ampelopsis.db import indexing, query, rules
from ampelopsis.db import search as index
from ampelopsis.db.search import Ranked
from ampelopsis.db.session import Session
from ampelopsis.errors import NotIndexedError, UsageError
from ampelopsis.web import seeds

# The products of the index stage that each mode reads. `all` needs its one only for links and parts of words.
MODES = {"all": ["terms"], "any": ["terms"], "meaning": ["vectors"], "hybrid": ["terms", "vectors"]}
# How many pages of each ranking `hybrid` fuses, at least.
FUSED = 100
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


def fuse(rankings: Sequence[Sequence[Ranked]]) -> list[Ranked]:
    """Reciprocal rank fusion, with its usual constant of 60. A page has its passage from where it stands highest."""
    pages: dict[UUID, Ranked] = {}
    placed = [(place, page) for ranking in rankings for place, page in enumerate(ranking, 1)]
    for place, page in sorted(placed, key=lambda each: each[0]):
        known = pages.get(page.digest) or page._replace(score=0)
        pages[page.digest] = known._replace(score=known.score + 1 / (60 + place))
    return sorted(pages.values(), key=lambda page: (-page.score, page.url_id))


def rank(
    session: Session,
    config: Config,
    words: str,
    limit: int,
    mode: str,
    prefix: str | None,
    max_scored: int | None = None,
) -> list[Ranked]:
    """The best pages in the index as it stands, in any mode but `all`. `max_scored` bounds the ranking by words."""
    if mode == "any":
        return index.rank_by_terms(session, words, limit, prefix, max_scored)
    from ampelopsis.analysis import search_by_meaning  # It brings numpy, which other searches need not wait for.

    settings = rules.rulebook(session, config).root
    if mode == "meaning":
        return search_by_meaning.rank(session, settings, words, limit, prefix)
    depth = max(limit, FUSED)
    by_meaning = search_by_meaning.rank(session, settings, words, depth, prefix)
    return fuse([index.rank_by_terms(session, words, depth, prefix, max_scored), by_meaning])[:limit]


def hits(
    session: Session, config: Config, words: str, limit: int, mode: str, prefix: str | None
) -> list[dict[str, Any]]:
    """The best matches in the index as it stands."""
    if mode == "all":
        return index.hits(session, words, limit, mode, prefix)
    if not set(MODES[mode]) <= set(indexing.asked_for(session)):
        raise NotIndexedError(f"The crawl has not been indexed for the mode {mode}. Its owner must search so first.")
    return index.as_hits(session, rank(session, config, words, limit, mode, prefix), words, "«»")
