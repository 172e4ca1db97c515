"""Runs the simulator on a graph written by hand, with no database, or on a stored crawl's."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ampelopsis.analysis.simulation import graph
from ampelopsis.analysis.simulation.simulator import Simulation, Simulator
from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db import lookup
from ampelopsis.db import rules as db_rules
from ampelopsis.db.lookup import Connect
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


def simulate_stored(
    connect: Connect, config: Config, seeds: Iterable[str], web: graph.Graph | None, remembered: bool
) -> Simulation:
    """Crawls the stored graph, or `web`, under `config` or else only the `remembered` rules."""
    web = web or graph.stored(connect())
    rules = db_rules.rulebook(connect(), config, foresee=not remembered)
    web = replace(web, seeds=[lookup.url(connect, seed) for seed in seeds] or web.seeds)
    return Simulator(web, rules, steering.functions(config, rules)).run()
