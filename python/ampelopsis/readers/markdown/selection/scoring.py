"""How likely each block is to be main content: linear scores of names and words, then boosted trees.

weights.npz was fitted by tests/fit_main_content.py on WCXB (Murrough Foley, 2026, CC BY 4.0,
github.com/Murrough-Foley/web-content-extraction-benchmark).
"""

from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files
from itertools import repeat

import numpy as np

from ampelopsis.readers.markdown.selection import features
from ampelopsis.readers.markdown.selection.layout import Array, PageBlocks
from ampelopsis.readers.markdown.selection.markup import NAME_SIZE

LEAVES = 16
_BATCH = 128


class BlockModel:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._names = dict(zip(weights["names"].tolist(), weights["name_weights"].tolist(), strict=True))
        self._words = dict(zip(weights["words"].tolist(), weights["word_weights"].tolist(), strict=True))
        self._feature, self._threshold = weights["feature"], weights["threshold"][..., None]
        self._ruled_out, self._leaves = weights["ruled_out"][..., None], weights["leaves"]
        self._name_scores = lru_cache(maxsize=8192)(self._score_names)
        masks = np.arange(1 << LEAVES)
        self._lowest_clear_bit = np.log2(~masks & (masks + 1)).astype(np.uint8)

    def chances(self, page: PageBlocks, title: str | None, chrome: Array) -> Array:
        names = features.box_names(page)
        own, outer, _ = np.array([self._name_scores(name) for name in names]).T
        lead = np.array([self._name_scores(name[:NAME_SIZE])[2] for name in page.leads])
        wording = np.array([self._score_text(text) for text in page.texts])
        rows = features.plain_features(page, names, title, chrome)
        rows += features.score_features(page, features.numbered(names), own, outer, lead, wording)
        return self.evaluate(np.array(rows, dtype=np.float32))

    def evaluate(self, table: Array) -> Array:
        """Evaluates all trees at once, on a table with a row for each feature and a column for each block.

        As in QuickScorer (Lucchese and others, 2015), each split that sends a block right rules out the leaves on its
        left, and the block ends in the first leaf that remains.
        """
        offsets = LEAVES * np.arange(len(self._leaves))[:, None]
        scores = []
        for start in range(0, table.shape[1], _BATCH):
            right = np.ascontiguousarray(table[:, start : start + _BATCH])[self._feature] > self._threshold
            ruled_out = np.bitwise_or.reduce(right * self._ruled_out, axis=0)
            scores.append(self._leaves.take(self._lowest_clear_bit.take(ruled_out) + offsets).sum(axis=0))
        return np.asarray(1 / (1 + np.exp(-np.concatenate(scores))))

    def _score_names(self, names: str) -> tuple[float, float, float]:
        """As a block's own box, as any box around it, and as its first inline element."""
        terms = features.name_terms(names)
        own = outer = lead = 0.0
        # Sorted, so that the sums round alike in every process.
        for weights in filter(None, map(self._names.get, sorted(terms))):
            own, outer, lead = own + weights[0], outer + weights[1], lead + weights[2]
        scale = (len(terms) or 1) ** -0.5
        return own * scale, outer * scale, lead * scale

    def _score_text(self, text: str) -> float:
        terms = features.text_terms(text)
        return float(sum(map(self._words.get, terms, repeat(0.0))) * len(terms) ** -0.5)


@cache
def fitted_model() -> BlockModel:
    with files(__package__).joinpath("weights.npz").open("rb") as file, np.load(file) as weights:
        return BlockModel(weights)
