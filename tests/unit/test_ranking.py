"""Choosing the nearest pages from batches of passages, and fusing two rankings."""

from uuid import UUID

import numpy as np
import pytest

from ampelopsis.analysis.search import fuse
from ampelopsis.analysis.search_by_meaning import best_pages
from ampelopsis.db.search import Ranked
from ampelopsis.db.vectors import Candidates


@pytest.mark.parametrize("size", [1, 7, 300])
def test_batches_of_any_size_give_each_page_once_with_its_nearest_passage(size):
    scores = np.random.default_rng(1).permutation(300).astype(np.float32).reshape(100, 3)
    passages = [(1, page, position, UUID(int=page), False) for page in range(100) for position in range(3)]
    matrix = scores.reshape(300, 1)
    batches = (Candidates(passages[n : n + size], matrix[n : n + size]) for n in range(0, 300, size))
    found = [(page.url_id, page.position) for page in best_pages(batches, np.ones(1, np.float32), 5)]
    assert found == [(page, scores[page].argmax()) for page in np.argsort(-scores.max(axis=1))[:5]]


def test_the_canonical_page_stands_for_its_copies():
    copy = Candidates([(1, 1, 1, UUID(int=7), True)], np.array([[0.9]], np.float32))
    canonical = Candidates([(1, 2, 1, UUID(int=7), False)], np.array([[0.8]], np.float32))
    assert [page.url_id for page in best_pages([copy, canonical], np.ones(1, np.float32), 1)] == [2]


def test_fusion_adds_reciprocal_ranks_and_folds_duplicates():
    def page(url_id, digest, position=None):
        return Ranked(1, url_id, 99, UUID(int=digest), False, position)

    fused = fuse([[page(1, 1), page(2, 2)], [page(3, 2, position=4), page(4, 4, position=1)]])
    assert [(each.url_id, each.position) for each in fused] == [(3, 4), (1, None), (4, 1)]
    assert [each.score for each in fused] == pytest.approx([1 / 61 + 1 / 62, 1 / 61, 1 / 62])
