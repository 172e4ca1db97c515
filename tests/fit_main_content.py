"""Fits the weights that choose a page's main content, and prints their score, cross-validated by host.

    pip install lightgbm scipy
    python tests/fit_main_content.py FOLDER

FOLDER holds WCXB (Murrough Foley, 2026, CC BY 4.0): ID.html.gz for each page, and truth.jsonl.gz with a line of
id, url, type and content for each. The score is that of the real Markdown. No page is scored by weights that saw its
host, in either step of the model. It overwrites the package's weights.npz.
"""

import argparse
import gzip
import json
import re
import zlib
from collections import Counter, defaultdict
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import numpy as np
from scipy import optimize, sparse, special

from ampelopsis.readers.document import Content, ContentOptions
from ampelopsis.readers.html import tree
from ampelopsis.readers.markdown import main_content
from ampelopsis.readers.markdown.metadata import read_metadata
from ampelopsis.readers.markdown.page import convert
from ampelopsis.readers.markdown.prepare import prepare
from ampelopsis.readers.markdown.selection import features, markup, scoring
from ampelopsis.readers.markdown.selection.layout import PageBlocks

FOLDS = 5
TREES = 250
# A term gets a weight if this many hosts use it, so that no weight is about one site.
MIN_HOSTS = 8
# Blocks are drawn in proportion to their effect on the score, about this many from a page.
DRAWS = 120
MEDIA_TYPE = "text/html; charset=utf-8"


def words(text):
    return re.findall(r"\w+", text.lower())


def visible_body(html, url):
    """The body and the title, as keep_main is given them."""
    document = tree.parse(tree.decode(html, MEDIA_TYPE, url)[1])
    read_metadata(document.root, content := Content())
    prepare(document.root)
    return document.select_one("body") or document.root, content.title


class Example:
    """A page of the data set, with a label for each block."""

    def __init__(self, row, html):
        self.kind, self.host = row["type"], (urlsplit(row["url"]).hostname or row["id"]).removeprefix("www.")
        self.url, self.html, self.content = row["url"], html, row["content"]
        self.fold = zlib.crc32(self.host.encode()) % FOLDS
        body, self.title = visible_body(html, row["url"])
        self.page = page = PageBlocks(body)
        page.elements = page.nodes = page.blanks = None  # Frees the tree.
        blocks, wanted = [words(text) for text in page.texts], words(row["content"])
        self.lengths = np.array([len(block) for block in blocks], dtype=int)
        self.labels = label(blocks, wanted, {tuple(words(line)) for line in row["content"].splitlines()})
        self.wanted_total = len(wanted)

    def score(self):
        """The Markdown's precision, recall and F1 over words, as WCXB defines them. Images and addresses do not count."""
        markdown = convert(self.url, MEDIA_TYPE, self.html, ContentOptions()).markdown
        target = r"\]\((?:[^()\\]|\\.|\([^()]*\))*\)"
        prose = re.sub(target, " ", re.sub(rf"!\[(?:[^\]\\]|\\.)*{target}", " ", markdown)).replace("\\", "")
        got, wanted = Counter(words(prose)), Counter(words(self.content))
        if not (both := (got & wanted).total()):
            return (0, 0, 0) if got or wanted else (1, 1, 1)
        return both / got.total(), both / wanted.total(), 2 * both / (got.total() + wanted.total())


def label(blocks, wanted, lines):
    """The share of each block's words that are in the main content, matched in runs of four or as a whole line."""
    stream = [word for block in blocks for word in block]
    runs = set(zip(wanted, wanted[1:], wanted[2:], wanted[3:], strict=False))
    hits = [run in runs for run in zip(stream, stream[1:], stream[2:], stream[3:], strict=False)]
    covered = np.concatenate(([0], np.cumsum(np.convolve([*hits, 0], np.ones(4)) > 0)))
    lengths = np.array([len(block) for block in blocks], dtype=int)
    labels = (covered[lengths.cumsum()] - covered[lengths.cumsum() - lengths]) / lengths.clip(1)
    copies = defaultdict(list)
    for number, block in enumerate(map(tuple, blocks)):
        if block and block in lines:
            labels[number] = 1
        if labels[number] > 0.5:
            copies[block].append(number)
    # Of a text that the page has more often than its content does, the copies amid other content count.
    support, text = np.convolve([*(labels * lengths.clip(max=30)), 0], np.ones(7))[3:], f" {' '.join(wanted)} "
    for block, numbers in copies.items():
        if len(numbers) > 1:
            allowed = max(1, text.count(f" {' '.join(block)} "))
            labels[sorted(numbers, key=lambda number: -support[number])[allowed:]] = 0
    return labels


def load(folder):
    with gzip.open(folder / "truth.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [Example(row, gzip.decompress((folder / f"{row['id']}.html.gz").read_bytes())) for row in rows]


def vocabulary(examples, terms_of):
    by_host = defaultdict(set)
    for example in examples:
        by_host[example.host].update(*terms_of(example))
    hosts = Counter(term for terms in by_host.values() for term in terms)
    return {term: n for n, term in enumerate(sorted(term for term in hosts if hosts[term] >= MIN_HOSTS))}


def matrix(rows, columns):
    found = [[columns[term] for term in terms if term in columns] for terms in rows]
    counts = [len(each) for each in found]
    values = np.repeat([(len(terms) or 1) ** -0.5 for terms in rows], counts)
    indices = np.array([column for each in found for column in each], dtype=np.int32)
    return sparse.csr_matrix((values, indices, np.cumsum([0, *counts])), (len(rows), len(columns)))


def logistic(table, labels, weights, penalty):
    def loss(coefficients):
        scores = table @ coefficients
        value = weights @ (np.logaddexp(0, scores) - labels * scores) + penalty / 2 * coefficients @ coefficients
        return value, table.T @ (weights * (special.expit(scores) - labels)) + penalty * coefficients

    return optimize.minimize(loss, np.zeros(table.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": 30}).x


class Fitting:
    def __init__(self, examples):
        self.examples = examples = [example for example in examples if example.page.texts]
        name_terms, random = cache(lambda name: sorted(features.name_terms(name))), np.random.default_rng(0)
        for each in examples:
            names = features.box_names(each.page)
            each.kinds, each.chrome = features.numbered(names), markup.chrome(each.page)
            each.shape = np.array(features.plain_features(each.page, names, each.title, each.chrome), dtype=np.float32)
            each.boxes = [name_terms(name) for name in names]
            each.leads = [name_terms(name[: markup.NAME_SIZE]) for name in each.page.leads]
            each.texts = [features.text_terms(text) for text in each.page.texts]
        self.names = vocabulary(examples, lambda each: each.boxes + each.leads)
        self.words = vocabulary(examples, lambda each: each.texts)
        tables = []
        for each in examples:
            page = each.page
            each.boxes, each.leads = matrix(each.boxes, self.names), matrix(each.leads, self.names)
            each.texts = matrix(each.texts, self.words)
            effect = each.lengths / max(each.wanted_total, each.lengths.sum() / 6, 50)
            # A page that lacks most of its labelled content would teach that content is not content.
            effect *= each.labels @ each.lengths > 0.3 * each.wanted_total
            chance = (effect * DRAWS).clip(max=1)
            each.drawn = drawn = np.flatnonzero(random.random(len(chance)) < chance)
            each.weights = effect[drawn] / chance[drawn]
            around = sparse.csr_matrix((page.start <= drawn[:, None]) & (drawn[:, None] < page.end))
            tables.append(sparse.hstack([each.boxes[page.box[drawn]], around @ each.boxes, each.leads[drawn]]))
        self.name_table = sparse.vstack(tables, format="csr")
        self.word_table = sparse.vstack([each.texts[each.drawn] for each in examples], format="csr")
        self.labels = np.concatenate([each.labels[each.drawn] for each in examples])
        self.weights = np.concatenate([each.weights for each in examples])
        self.folds = np.concatenate([np.full(len(each.drawn), each.fold) for each in examples])
        self.fitted = {}

    def linear(self, *held_out):
        """The weights of names and of words, fitted without some folds."""
        if (key := frozenset(held_out) - {None}) not in self.fitted:
            rows = ~np.isin(self.folds, list(key))
            labels, weights = self.labels[rows], self.weights[rows]
            names = logistic(self.name_table[rows], labels, weights, 1.0).reshape(3, -1)
            self.fitted[key] = names, logistic(self.word_table[rows], labels, weights, 0.15)
        return self.fitted[key]

    def table(self, each, held_out):
        """A page's features, from linear weights that saw neither its fold nor the one held out."""
        (own, outer, lead), wording = self.linear(each.fold, held_out)
        scores = each.boxes @ own, each.boxes @ outer, each.leads @ lead, each.texts @ wording
        return np.vstack([each.shape, features.score_features(each.page, each.kinds, *scores)], dtype=np.float32)

    def model(self, held_out=None):
        """All the weights, as they are shipped."""
        import lightgbm  # In no extra, and --help does without it.

        table = np.hstack(
            [self.table(each, held_out)[:, each.drawn] for each in self.examples if each.fold != held_out]
        )
        rows = self.folds != held_out
        options = {"objective": "cross_entropy", "num_leaves": scoring.LEAVES, "learning_rate": 0.07, "max_bin": 63}
        options |= {"feature_fraction": 0.25, "min_data_in_leaf": 150, "lambda_l2": 100, "num_threads": 1}
        options |= {"verbose": -1, "force_col_wise": True, "use_missing": False}
        data = lightgbm.Dataset(table.T, self.labels[rows], weight=self.weights[rows] * DRAWS)
        booster = lightgbm.train(options, data, TREES)
        names, wording = self.linear(held_out)
        weights = {"names": np.array(list(self.names)), "name_weights": names.T.astype(np.float32)}
        weights |= {"words": np.array(list(self.words)), "word_weights": wording.astype(np.float32)}
        weights |= flatten(booster.dump_model()["tree_info"])
        sample = table[:, :1000]
        assert np.abs(scoring.BlockModel(weights).evaluate(sample) - booster.predict(sample.T)).mean() < 1e-3
        return weights


def flatten(trees):
    """LightGBM's trees as the arrays of BlockModel.evaluate."""
    shape = scoring.LEAVES - 1, len(trees)
    feature, threshold, ruled_out = np.zeros(shape, np.int16), np.zeros(shape, np.float32), np.zeros(shape, np.uint16)
    leaves = np.zeros((len(trees), scoring.LEAVES), np.float32)

    def visit(node, number, first):
        if "leaf_value" in node:
            leaves[number, first] = node["leaf_value"]
            return first + 1
        middle, split = visit(node["left_child"], number, first), (node["split_index"], number)
        feature[split], threshold[split] = node["split_feature"], node["threshold"]
        ruled_out[split] = (1 << middle) - (1 << first)
        return visit(node["right_child"], number, middle)

    for number, each in enumerate(trees):
        visit(each["tree_structure"], number, 0)
    return {"feature": feature, "threshold": threshold, "ruled_out": ruled_out, "leaves": leaves}


def cross_validate(examples, weights_by_fold):
    models, scores = [scoring.BlockModel(weights) for weights in weights_by_fold], []
    for each in examples:
        with patch.object(main_content, "fitted_model", return_value=models[each.fold]):
            scores.append(each.score())
    return np.array(scores)


def report(examples, scores):
    kinds = np.array([each.kind for each in examples])
    for kind in [*np.unique(kinds), "all"]:
        precision, recall, f1 = scores[(kinds == kind) | (kind == "all")].mean(axis=0)
        print(f"{kind:14} F1 {f1:.3f}, precision {precision:.3f}, recall {recall:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    folder = parser.parse_args().folder
    if not (folder / "truth.jsonl.gz").is_file():
        parser.error(f"{folder} has no truth.jsonl.gz")
    if not find_spec("lightgbm"):
        parser.error("it needs lightgbm: pip install lightgbm")
    examples = load(folder)
    fitting = Fitting(examples)
    np.savez_compressed(Path(scoring.__file__).with_name("weights.npz"), **fitting.model())
    report(examples, cross_validate(examples, [fitting.model(fold) for fold in range(FOLDS)]))


if __name__ == "__main__":
    main()
