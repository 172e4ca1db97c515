"""A web crawler whose whole state is a PostgreSQL database."""

from typing import TYPE_CHECKING

from ampelopsis.errors import AmpelopsisError, UsageError
from ampelopsis.model import Link, Page, Status

if TYPE_CHECKING:
    from ampelopsis.crawl import Crawl

__all__ = ["AmpelopsisError", "Crawl", "Link", "Page", "Status", "UsageError"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    # The scripts import this package before they know whether its dependencies are installed.
    if name == "Crawl":
        from ampelopsis.crawl import Crawl

        return Crawl
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
