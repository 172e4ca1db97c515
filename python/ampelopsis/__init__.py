"""A web crawler whose whole state is a PostgreSQL database."""

from importlib import import_module
from typing import TYPE_CHECKING

from ampelopsis.errors import AmpelopsisError, RunFailedError, ScrapeError, UsageError
from ampelopsis.model import Link, Status

if TYPE_CHECKING:
    from ampelopsis.analysis.simulation.run import simulate
    from ampelopsis.crawl import Crawl
    from ampelopsis.frontier import Frontier
    from ampelopsis.policy.order import Candidate
    from ampelopsis.readers.page import Page
    from ampelopsis.scraping import scrape
    from ampelopsis.workers.download.fetchers.external import Request

__all__ = [
    "AmpelopsisError",
    "Candidate",
    "Crawl",
    "Frontier",
    "Link",
    "Page",
    "Request",
    "RunFailedError",
    "ScrapeError",
    "Status",
    "UsageError",
    "scrape",
    "simulate",
]
__version__ = "0.2.0"

# The scripts import this package before they know whether its dependencies are installed.
_HOMES = {"Candidate": "policy.order", "Crawl": "crawl", "Frontier": "frontier", "Page": "readers.page"}
_HOMES |= {"Request": "workers.download.fetchers.external", "simulate": "analysis.simulation.run", "scrape": "scraping"}


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
