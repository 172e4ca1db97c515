"""A search that first brings up to date what its mode reads, in steps that can be shown, and killed."""

import logging
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from ampelopsis.analysis.search import MODES, catch_up_all, hits, prefix_of
from ampelopsis.config import Config
from ampelopsis.control import indexing
from ampelopsis.db.indexing import backlog, may_index
from ampelopsis.db.lookup import Connect
from ampelopsis.errors import UsageError
from ampelopsis.text.figures import counted

log = logging.getLogger(__name__)


def search(
    connect: Connect,
    config: Config,
    words: str,
    limit: int,
    mode: str,
    under: str | None,
    progress: Callable[[int], None] | None,
) -> list[dict[str, Any]]:
    """Brings the index up to date, and returns the best matches. `progress` is told how many pages are done."""
    if mode not in MODES:
        raise UsageError(f"There is no search mode {mode!r}. Choose from {', '.join(MODES)}.")
    prefix = None if under is None else prefix_of(under)
    most = done = 0

    def report(count: int) -> None:
        nonlocal done
        if progress and count > done:
            progress(done := count)

    def count_down(left: int) -> None:
        nonlocal most
        most = max(most, left)
        report(most - left)

    indexing.catch_up(connect, config, MODES[mode], count_down)
    session = connect()
    if mode == "all":
        for indexed in accumulate(catch_up_all(session)):
            report(indexed)
    found = hits(session, config, words, limit, mode, prefix)
    if not may_index(session) and (behind := backlog(session, MODES[mode])):
        log.warning(
            "The index is %s behind, and this role can only read. Its owner must run index.", counted(behind, "page")
        )
    return found
