"""Opening a crawl's schema: creating it, checking its version, and having an older one upgraded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from psycopg import errors, sql

from ampelopsis.db import build, item_views, upgrade
from ampelopsis.db.binaries import OLDEST
from ampelopsis.db.build import CORE_VIEWS, Version
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError

# It is read once: a process keeps to the build that it started with, even if another is installed over it.
BUILD = build.current()
VIEWS = BUILD.public_views


class _State(NamedTuple):
    server_version: int
    encoding: str
    role: str
    database: str
    has_schema: bool
    has_crawl: bool


def version(session: Session) -> Version:
    return session.records(Version, "schema_version")[0]


def prepare(session: Session, schema: str, create: bool) -> bool:
    """Brings the schema's crawl up to date, or with `create` makes one. Returns whether there is one now."""
    if _inspect(session, schema).has_crawl:
        if _is_current(session, schema):
            return True
        upgrade.require_rights(session, schema)
    elif not create:
        return False
    with upgrade.reporting(schema) as report, session.transaction():
        session.run("lock_schema", schema=schema)
        # Another command may have done the work while this one waited for the lock.
        if not (state := _inspect(session, schema)).has_crawl:
            _create(session, schema, state)
            upgrade.install(session, schema, BUILD, 0, report)
        elif not _is_current(session, schema):
            upgrade.run(session, schema, BUILD, version(session).migration, report)
            item_views.update(session)
    return True


def create_filled(session: Session, schema: str, migration: int, fill: Callable[[], None]) -> None:
    """Makes the tables as of a migration, has them filled while they have no triggers, and upgrades them."""
    with upgrade.reporting(schema) as report, session.transaction():
        session.run("lock_schema", schema=schema)
        if (state := _inspect(session, schema)).has_crawl:
            raise UsageError(f"The schema {schema} already holds a crawl. Restore into another schema or data_dir.")
        _create(session, schema, state)
        upgrade.migrate(session, BUILD, 0, migration, report)
        fill()
        if migration < len(BUILD.migrations):
            report.begin(migration, len(BUILD.migrations))
        upgrade.install(session, schema, BUILD, migration, report)
        item_views.update(session)


@contextmanager
def unchanged(session: Session) -> Iterator[None]:
    """A transaction that no upgrade overlaps. Raises UsageError if one has come since the session was opened.

    Workers register in one, so an upgrade either sees them and gives way, or is seen by them.
    """
    with session.transaction():
        session.run("share_schema")
        _, schema = session.row("backend")
        if not _is_current(session, schema):
            raise UsageError(f"Another build of Ampelopsis has changed the schema {schema}. Run the command again.")
        yield


def _is_current(session: Session, schema: str) -> bool:
    found, wanted = version(session), BUILD.version(schema)
    if found.is_ahead_of(wanted):
        raise UsageError(f"A newer Ampelopsis wrote the crawl in schema {schema}. Upgrade this one to open it.")
    return found == wanted


def _inspect(session: Session, schema: str) -> _State:
    """Raises UsageError if the server cannot hold a crawl."""
    (state,) = session.records(_State, "schema_state", schema=schema)
    if (major := state.server_version // 10_000) < OLDEST:
        raise UsageError(f"The server is PostgreSQL {major}. Ampelopsis needs {OLDEST} or later.")
    if state.encoding != "UTF8":
        raise UsageError(
            f"The database {state.database} is in {state.encoding}. Use one made with: createdb -E UTF8 -T template0"
        )
    return state


def _create(session: Session, schema: str, state: _State) -> None:
    """Makes the schema, if need be, and the table that marks it as a crawl's."""
    if taken := session.value("names_in_use", schema=schema, names=CORE_VIEWS):
        raise UsageError(
            f"The schema {schema} already has {', '.join(taken)}, which the crawl needs for its views. "
            "Give the crawl a schema of its own: --set schema=crawl"
        )
    try:
        if not state.has_schema:
            session.connection.execute(sql.SQL("create schema {}").format(sql.Identifier(schema)))
        session.connection.execute("create table amp_version as select 0 as migration, '' as routines")
    except (errors.InsufficientPrivilege, errors.InvalidSchemaName):
        privilege, place = (
            ("USAGE, CREATE ON SCHEMA", schema) if state.has_schema else ("CREATE ON DATABASE", state.database)
        )
        raise UsageError(
            f"The role {state.role} may not create the crawl in schema {schema}. Have the owner of the database run: "
            f"GRANT {privilege} {sql.Identifier(place).as_string()} TO {sql.Identifier(state.role).as_string()};"
        ) from None
