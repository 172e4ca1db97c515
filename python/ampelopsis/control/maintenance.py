"""Importing WARC files, backing up and restoring a crawl, and letting other roles read it."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db import reader, status
from ampelopsis.db.database import Database
from ampelopsis.db.lookup import Connect
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError
from ampelopsis.export.output_files import replacing
from ampelopsis.store.bodies import Unpacker
from ampelopsis.store.uploads import offloading

if TYPE_CHECKING:
    from ampelopsis.export.warc_import.archive_files import ArchiveFile
    from ampelopsis.export.warc_import.importer import Imported


def import_warc(
    connect: Connect,
    rules: Rulebook,
    unpacker: Unpacker,
    files: "list[ArchiveFile]",
    run_parser: Callable[[], object],
    progress: Callable[[int], None] | None,
) -> "Imported":
    """Stores the responses in WARC files, and has `run_parser` parse them along the way and at the end."""
    from ampelopsis.export.warc_import.importer import Importer

    def parse() -> None:
        if status.counters(connect()).unparsed:
            run_parser()

    with offloading(connect(), rules.root.body_store) as offload:
        done = Importer(connect(), rules, unpacker, offload, parse).run(files, progress)
    parse()
    return done


def back_up(session: Session, path: str | Path, progress: Callable[[int], None]) -> None:
    """Writes a backup, which replaces the file at `path` only once it is whole."""
    from ampelopsis.db import backup

    try:
        with replacing(Path(path).resolve()) as file:
            backup.write(session, file, progress)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def restore(database: Database, path: str | Path, progress: Callable[[int], None]) -> None:
    """Makes a crawl from a backup, in a schema that has none."""
    from ampelopsis.db import backup

    with closing(database.connect_bare()) as session:
        backup.restore(session, database.schema, str(path), progress)


def grant(session: Session, role: str) -> None:
    """Lets an existing role read the crawl."""
    if not reader.role_exists(session, role):
        raise UsageError(
            f"There is no role {role}. Have the server's administrator create it first: createuser -P {role}"
        )
    reader.grant_reading(session, role)
