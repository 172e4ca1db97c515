"""A helper for testing an order, a URL policy or scope rules, with no database."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ampelopsis.analysis import graph
from ampelopsis.analysis.simulation import Simulation, Simulator
from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.policy import steering


def simulate(
    pages: graph.Written, seeds: Iterable[str] = (), config: str | Path | Config | None = None, **settings: Any
) -> Simulation:
    """Crawls a map of pages to their links, from `seeds` or else its first page. Paths come back as paths."""
    config = config if isinstance(config, Config) else Config.load(config, settings, origin="simulate()")
    rules = Rulebook(config.values)
    found = Simulator(graph.written(pages, seeds), rules, steering.functions(config, rules)).run()

    def short(url: str) -> str:
        return "/" + url.removeprefix(graph.BASE) if url.startswith(graph.BASE) else url

    skipped = {short(url): reason for url, reason in found.skipped.items()}
    return Simulation(list(map(short, found.sequence)), skipped, list(map(short, found.unknown)))
