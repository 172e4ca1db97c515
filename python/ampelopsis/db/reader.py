"""Roles that may read a crawl and do nothing else."""

from psycopg import sql

from ampelopsis.db.embedded import READER
from ampelopsis.db.schema import VIEWS
from ampelopsis.db.session import Session


def grant_reading(session: Session, role: str) -> None:
    """Lets an existing role read all of the crawl but its cookie jar. After an upgrade, a second call adds the rest."""
    execute, grantee = session.connection.execute, sql.Identifier(role)
    with session.transaction():
        session.rows("reader_lock")
        schema, may_use = session.row("reader_schema", role)
        if not may_use:
            execute(sql.SQL("grant usage on schema {} to {}").format(sql.Identifier(schema), grantee))
        for (name,) in session.rows("reader_lacks", role, VIEWS):
            execute(sql.SQL("grant select on {} to {}").format(sql.Identifier(schema, name), grantee))


def prepare_embedded(session: Session) -> None:
    """Gives the embedded server its reader, a login with no way back to the superuser."""
    execute, role = session.connection.execute, sql.Identifier(READER)
    with session.transaction():
        session.rows("reader_lock")
        if not session.value("reader_exists", READER):
            execute(sql.SQL("create role {} login connection limit 20").format(role))
            execute(sql.SQL("alter role {} set default_transaction_read_only = on").format(role))
            execute(sql.SQL("alter role {} set temp_file_limit = '2GB'").format(role))
        for (function,) in session.rows("reader_hazards"):
            execute(f"revoke execute on function {function} from public".encode())
        grant_reading(session, READER)
