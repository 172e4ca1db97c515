"""One crawl as a zip file: a manifest, and each table in COPY's binary format.

It needs no program of the server's version, and restores under any role, schema name and PostgreSQL from 15 on.
"""

import json
import zipfile
import zlib
from collections.abc import Callable
from typing import IO

from psycopg import errors, sql

from ampelopsis.db import schema
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError

MANIFEST = "ampelopsis.json"
# A restore writes the first two itself. The first search builds the rest again, with the new server's stemmers.
_LEFT_OUT = ("amp_version", "amp_routine", "amp_search", "amp_index_state", "amp_language_used")
_CHUNK = 1 << 20


def write(session: Session, file: IO[bytes], progress: Callable[[int], None]) -> None:
    """It reads one snapshot, so it may run beside a crawl."""
    connection, done = session.connection, 0
    with session.translating(), session.transaction(snapshot=True), zipfile.ZipFile(file, "w") as archive:
        tables = [name for (name,) in session.rows("own_tables") if name not in _LEFT_OUT]
        for table in tables:
            archive.compression, archive.compresslevel = (
                (zipfile.ZIP_STORED, None) if table == "amp_body" else (zipfile.ZIP_DEFLATED, 1)
            )
            statement = sql.SQL("copy {} to stdout (format binary)").format(sql.Identifier(table))
            with archive.open(table, "w", force_zip64=True) as member, connection.cursor().copy(statement) as copy:
                buffer = bytearray()
                for row in copy:
                    buffer += row
                    if len(buffer) >= _CHUNK:
                        progress(done := done + member.write(buffer))
                        buffer.clear()
                member.write(buffer)
        manifest = {
            "migration": schema.version(session).migration,
            "tables": tables,
            "sequences": {row[0]: row[1] for row in session.rows("sequences")},
        }
        archive.writestr(MANIFEST, json.dumps(manifest))


def restore(session: Session, name: str, path: str, progress: Callable[[int], None]) -> None:
    """Into the schema `name`, which must hold no crawl. It happens whole or not at all."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["migration"] > len(schema.BUILD.migrations):
                raise UsageError(f"A newer Ampelopsis wrote {path}. Upgrade this one to restore it.")

            def fill() -> None:
                known, done = {table for (table,) in session.rows("own_tables")}, 0
                for table in filter(known.__contains__, manifest["tables"]):
                    session.connection.execute(sql.SQL("delete from {}").format(sql.Identifier(table)))
                    statement = sql.SQL("copy {} from stdin (format binary)").format(sql.Identifier(table))
                    with archive.open(table) as member, session.connection.cursor().copy(statement) as copy:
                        while chunk := member.read(_CHUNK):
                            copy.write(chunk)
                            progress(done := done + len(chunk))
                for sequence, value in manifest["sequences"].items():
                    session.run("set_sequence", name=sequence, value=value)
                session.run("orphan_workers")

            schema.create_filled(session, name, manifest["migration"], fill)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        ValueError,
        errors.DataError,
        errors.IntegrityError,
    ) as error:
        raise UsageError(f"{path} is not a whole backup from db backup ({error}). Nothing was restored.") from None
