"""The room that a crawl's database takes on disk."""

import os
from contextlib import suppress

from ampelopsis.db.database import Database
from ampelopsis.db.session import Session


def trim_log(database: Database, session: Session) -> None:
    """Has the embedded server delete the write-ahead log that it no longer needs. Another server is left alone."""
    if database.server:
        # At the start of a new segment, a checkpoint keeps only that one.
        session.run("switch_wal")
        session.run("checkpoint")


def is_last_user(database: Database, session: Session) -> bool:
    """Whether the embedded server will stop when this command ends."""
    return bool(database.server and not database.server.kept and not session.value("has_other_clients"))


def used_bytes(database: Database, session: Session) -> int:
    """The size of the embedded server's folder or, on another server, of the crawl's tables and indexes."""
    if not database.server:
        return int(session.value("schema_bytes"))
    total = 0
    for folder, _, names in os.walk(database.server.folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.lstat(os.path.join(folder, name)).st_size
    return total
