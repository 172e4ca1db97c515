"""PageRank and distances over the link graph. Its nodes are pages, and a link counts for where it redirects."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ampelopsis.db import graph as db_graph
from ampelopsis.db.session import Session
from ampelopsis.model import Ranking

DAMPING = 0.85
TOLERANCE = 1e-10
_BATCH = 100_000

Indexes = NDArray[np.int32]


class LinkArrays(NamedTuple):
    host_ids: Indexes
    url_ids: NDArray[np.int64]
    seeds: Indexes
    wanted: Indexes
    sources: Indexes
    targets: Indexes


def _places(ordered: NDArray[np.int64], ids: NDArray[np.int64]) -> Indexes:
    """Returns the index of each id in a sorted array, or -1."""
    places = np.searchsorted(ordered, ids).clip(max=len(ordered) - 1)
    return np.where(ordered[places] == ids, places, -1).astype(np.int32)


def _load(session: Session, paydirt: str | None, progress: Callable[[str], None]) -> LinkArrays | None:
    blocks = []
    for nodes_read in db_graph.nodes(session):
        rows = [
            (node.id, node.host_id, node.page_id, node.seed, bool(paydirt and re.search(paydirt, node.url, re.I)))
            for node in nodes_read
        ]
        blocks.append(np.array(rows, np.int64))
        progress(f"{sum(map(len, blocks)):,} pages read")
    if not blocks:
        return None
    urls = np.concatenate(blocks)
    ids, host_ids, page_ids, is_seed, is_wanted = urls[urls[:, 0].argsort()].T.copy()
    is_page = ids == page_ids
    pages = ids[is_page]
    # The extra last entry is for URLs that lead to no page.
    nodes = np.append(_places(pages, page_ids), np.int32(-1))

    edges = [np.empty(0, np.int64)]
    for links in db_graph.packed_links(session):
        sources = _places(pages, np.frombuffer(links.sources, ">i8").astype(np.int64))
        sources = sources.repeat(np.frombuffer(links.counts, ">i4"))
        targets = nodes[_places(ids, np.frombuffer(links.targets, ">i4, >i8")["f1"].astype(np.int64))]
        kept = (sources >= 0) & (targets >= 0) & (np.frombuffer(links.kinds.lower().encode(), np.uint8) != ord("a"))
        edges.append(sources[kept].astype(np.int64) << 32 | targets[kept])
        progress(f"{sum(map(len, edges)):,} links read")
    pairs = np.concatenate(edges)
    del edges
    pairs.sort()
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    seeds, wanted = (np.unique(nodes[:-1][(flags == 1) & (nodes[:-1] >= 0)]) for flags in (is_seed, is_wanted))
    return LinkArrays(host_ids[is_page], pages, seeds, wanted, (pairs >> 32).astype(np.int32), pairs.astype(np.int32))


def pagerank(size: int, sources: Indexes, targets: Indexes) -> NDArray[np.float64]:
    """Computes PageRank by power iteration. A page with no links shares its rank among all."""
    degrees = np.bincount(sources, minlength=size)
    ranks: NDArray[np.float64] = np.full(size, 1 / size)
    while True:
        flowing = DAMPING * np.bincount(targets, (ranks / degrees.clip(min=1))[sources], minlength=size)
        before, ranks = ranks, flowing + (1 - flowing.sum()) / size
        if np.abs(ranks - before).sum() < TOLERANCE:
            return np.asarray(ranks, np.float64)


def distances(size: int, sources: Indexes, targets: Indexes, starts: Indexes) -> Indexes:
    """Returns for each page the fewest links that lead to it from any of `starts`, or -1."""
    found = np.full(size, -1, np.int32)
    if not len(starts):
        return found
    targets = targets[sources.argsort(kind="stable")]
    degrees = np.bincount(sources, minlength=size)
    firsts = degrees.cumsum() - degrees
    frontier, distance = starts, 0
    while len(frontier):
        found[frontier] = distance
        counts = degrees[frontier]
        reached = targets[(firsts[frontier] - counts.cumsum() + counts).repeat(counts) + np.arange(counts.sum())]
        frontier, distance = np.unique(reached[found[reached] < 0]), distance + 1
    return found


def rank(session: Session, paydirt: str | None, progress: Callable[[str], None]) -> Ranking:
    """Works out each page's PageRank, click depth and distance from a match of `paydirt`, and stores them."""
    graph = _load(session, paydirt, progress)
    if graph is None:
        db_graph.replace_ranks(session, [])
        return Ranking(0, 0, 0 if paydirt else None)
    size = len(graph.url_ids)
    progress(f"ranking {size:,} pages")
    columns = (
        *(graph.host_ids, graph.url_ids, pagerank(size, graph.sources, graph.targets)),
        distances(size, graph.sources, graph.targets, graph.seeds),
        distances(size, graph.targets, graph.sources, graph.wanted),
    )

    def batches() -> Iterator[db_graph.RankColumns]:
        for start in range(0, size, _BATCH):
            yield db_graph.RankColumns._make(column[start : start + _BATCH].tolist() for column in columns)
            progress(f"{min(start + _BATCH, size):,} ranks stored")

    db_graph.replace_ranks(session, batches())
    return Ranking(size, len(graph.sources), len(graph.wanted) if paydirt else None)
