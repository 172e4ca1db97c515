"""Ranking pages by the passage whose embedding is nearest to a question's."""

from collections.abc import Iterable
from uuid import UUID

import numpy as np

from ampelopsis.config import products
from ampelopsis.config.settings import Settings
from ampelopsis.db import vectors
from ampelopsis.db.search import Ranked
from ampelopsis.db.session import Session
from ampelopsis.db.vectors import Candidates
from ampelopsis.workers.index import embedding_model
from ampelopsis.workers.index.embedding_model import Vector

MAX_QUESTION = 2000


def best_pages(batches: Iterable[Candidates], question: Vector, limit: int) -> list[Ranked]:
    """The pages with the nearest passages, one of each set of duplicates. It holds one batch and `limit` pages."""
    best: list[Ranked] = []
    for passages, matrix in batches:
        scores = np.round(matrix @ question, 5)
        # A page that names itself canonical may be a little below its copy, whose place it must still take.
        kept = {page.digest for page in best}
        floor = best[-1].score if len(best) == limit else -np.inf
        found = [
            Ranked(host_id, url_id, score, digest, is_copy, position)
            for (host_id, url_id, position, digest, is_copy), score in zip(passages, scores.tolist(), strict=True)
            if score >= floor or digest in kept
        ]
        pages: dict[UUID, Ranked] = {}
        for page in sorted(best + found, key=lambda page: (page.is_copy, -page.score, page.url_id)):
            pages.setdefault(page.digest, page)
        best = sorted(pages.values(), key=lambda page: (-page.score, page.url_id))[:limit]
    return best


def rank(session: Session, settings: Settings, words: str, limit: int, prefix: str | None) -> list[Ranked]:
    """The best pages by cosine. It scans all vectors where pgvector is missing, or leaves it too few pages."""
    recipe = products.page_recipe("vectors", settings)
    if not (words.strip() and limit and vectors.exist(session, recipe)):
        return []
    question = embedding_model.load(settings.embedding_model).question(words[:MAX_QUESTION])
    # A restored crawl has its vectors, but not their index.
    vectors.build_index(session, recipe, len(question))
    best = best_pages([vectors.nearest(session, recipe, question, prefix)], question, limit)
    if len(best) < limit:
        best = best_pages(vectors.scan(session, recipe, len(question), prefix), question, limit)
    return best
