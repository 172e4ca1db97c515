"""Roles that may read a crawl and do nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager

from psycopg import sql

from ampelopsis.db.embedded import READER
from ampelopsis.db.session import Session

# The tables that no reader is given.
SECRET_TABLES = ["amp_cookie"]


def grant_reading(session: Session, role: str) -> None:
    """Lets an existing role read all of the crawl but its cookie jar."""
    with session.transaction():
        session.run("reader_lock")
        schema, may_use = session.row("reader_schema", role=role)
        if not may_use:
            statement = sql.SQL("grant usage on schema {} to {}").format(sql.Identifier(schema), sql.Identifier(role))
            session.connection.execute(statement)
        _grant_select(session, role, _readable(session))


@contextmanager
def keeping_access(session: Session) -> Iterator[None]:
    """Lets the roles that can read the whole crawl also read the tables and views that are added meanwhile."""
    roles = [role for (role,) in session.rows("reader_roles", secret=SECRET_TABLES)]
    known = {name for (name,) in session.rows("relation_names")}
    yield
    for role in roles:
        _grant_select(session, role, [name for name in _readable(session) if name not in known])


def share(session: Session, view: str) -> None:
    """Lets the roles that can read the whole crawl also read a new view."""
    for (role,) in session.rows("reader_roles", secret=SECRET_TABLES):
        _grant_select(session, role, [view])


def _readable(session: Session) -> list[str]:
    return [name for (name,) in session.rows("readable_relations", secret=SECRET_TABLES)]


def _grant_select(session: Session, role: str, relations: list[str]) -> None:
    for (name,) in session.rows("reader_lacks", role=role, relations=relations):
        statement = sql.SQL("grant select on {} to {}").format(sql.Identifier(name), sql.Identifier(role))
        session.connection.execute(statement)


def prepare_embedded(session: Session) -> None:
    """Gives the embedded server its reader, a login with no way back to the superuser."""
    execute, role = session.connection.execute, sql.Identifier(READER)
    with session.transaction():
        session.run("reader_lock")
        if not session.value("reader_exists", role=READER):
            execute(sql.SQL("create role {} login connection limit 20").format(role))
            execute(sql.SQL("alter role {} set default_transaction_read_only = on").format(role))
            execute(sql.SQL("alter role {} set temp_file_limit = '2GB'").format(role))
        for (function,) in session.rows("reader_hazards"):
            execute(f"revoke execute on function {function} from public".encode())
        grant_reading(session, READER)


def role_exists(session: Session, role: str) -> bool:
    """Tells whether the server has a role of this name."""
    return bool(session.value("reader_exists", role=role))
