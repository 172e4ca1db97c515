"""Creating a crawl's schema, and bringing an older one up to date.

Migrations change tables, and each runs once. Routines (functions and views) are replaced whenever
their text differs from what the schema has.
"""

from collections.abc import Callable
from hashlib import sha256

from psycopg import errors, sql

from ampelopsis.db.binaries import OLDEST
from ampelopsis.db.files import scripts
from ampelopsis.db.session import Session, first_line
from ampelopsis.errors import UsageError

VIEWS = ["urls", "pages", "links", "broken_links", "fetches", "hosts"]
VIEWS += ["items", "item_history", "changes", "parameters", "inbox", "duplicates", "workers"]


def prepare(session: Session, schema: str, create: bool) -> bool:
    """Returns whether the schema holds a crawl now."""
    migrations, routines = scripts("migrations"), scripts("routines")
    wanted = len(migrations), _digest(schema, routines)
    has_crawl = _look(session, schema)
    if has_crawl and session.row("schema_version") == wanted:
        return True
    if not has_crawl and not create:
        return False
    with session.transaction():
        session.rows("lock_schema", schema)
        _upgrade(session, schema, migrations, routines, wanted)
    return True


def create_filled(session: Session, schema: str, migration: int, fill: Callable[[], None]) -> None:
    """Makes the tables as of a migration, has them filled while they have no triggers, and upgrades them."""
    migrations, routines = scripts("migrations"), scripts("routines")
    with session.transaction():
        session.rows("lock_schema", schema)
        if _look(session, schema):
            raise UsageError(f"The schema {schema} already holds a crawl. Restore into another schema or data_dir.")
        _upgrade(session, schema, migrations[:migration], [], (migration, "none"))
        fill()
        _upgrade(session, schema, migrations, routines, (len(migrations), _digest(schema, routines)))


def _digest(schema: str, routines: list[str]) -> str:
    """Routines name their schema, so they are installed again if it is renamed."""
    return sha256("".join((schema, *routines)).encode()).hexdigest()


def _look(session: Session, schema: str) -> bool:
    """Checks the server, and returns whether the schema holds a crawl."""
    version, encoding, _, database, _, has_crawl = session.row("schema_state", schema)
    if version < OLDEST * 10_000:
        raise UsageError(f"The server is PostgreSQL {version // 10_000}. Ampelopsis needs {OLDEST} or later.")
    if encoding != "UTF8":
        raise UsageError(f"The database {database} is in {encoding}. Use one made with: createdb -E UTF8 -T template0")
    return bool(has_crawl)


def _upgrade(
    session: Session, schema: str, migrations: list[str], routines: list[str], wanted: tuple[int, str]
) -> None:
    _, _, role, database, has_schema, has_crawl = session.row("schema_state", schema)
    execute = session.connection.execute
    if not has_crawl:
        if taken := session.value("names_in_use", schema, VIEWS):
            raise UsageError(
                f"The schema {schema} already has {', '.join(taken)}, which the crawl needs for its views. "
                "Give the crawl a schema of its own: --set schema=crawl"
            )
        try:
            if not has_schema:
                execute(sql.SQL("create schema {}").format(sql.Identifier(schema)))
            execute("create table amp_version as select 0 as migration, '' as routines")
        except (errors.InsufficientPrivilege, errors.InvalidSchemaName):
            template = "GRANT USAGE, CREATE ON SCHEMA {} TO {};" if has_schema else "GRANT CREATE ON DATABASE {} TO {};"
            grant = sql.SQL(template).format(sql.Identifier(schema if has_schema else database), sql.Identifier(role))
            raise UsageError(
                f"The role {role} may not create the crawl in schema {schema}. "
                f"Have the owner of the database run: {grant.as_string()}"
            ) from None

    found = session.row("schema_version")
    if found[0] > wanted[0]:
        raise UsageError(f"A newer Ampelopsis wrote the crawl in schema {schema}. Upgrade this one to open it.")
    if found != wanted:
        try:
            for script in migrations[found[0] :] + routines:
                execute(script.encode(), prepare=False)
        except errors.InsufficientPrivilege as error:
            raise UsageError(
                f"The crawl needs an upgrade ({first_line(error)}). As its owner, run: db upgrade"
            ) from None
        session.rows("set_version", *wanted)
