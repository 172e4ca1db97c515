"""Temporary tables on disk, for what an export or an import must sort or look up and cannot hold in memory."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ampelopsis.errors import AmpelopsisError


@contextmanager
def tables(definitions: str) -> Iterator[sqlite3.Connection]:
    """Opens an SQLite database with these tables. Its file has no name, so not even a kill leaves it behind."""
    try:
        with closing(sqlite3.connect("")) as scratch:
            scratch.executescript(definitions)
            yield scratch
    except sqlite3.OperationalError as error:
        raise AmpelopsisError(f"Cannot use a temporary file: {error}. Set TMPDIR to a folder with room.") from error
