"""Runs the SQL that is typed into the console, so that it can read the crawl and do nothing else.

The role cannot reach the server's files. The text is declared as a cursor, which admits one SELECT
and nothing else, in a read-only transaction that is never committed, on a connection used once.
Such a transaction still lets a function take a lock or end another connection of the same role, so a
query may name no volatile function but a few harmless ones.
"""

import os
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import psycopg
from psycopg import errors, pq
from psycopg.adapt import Transformer

from ampelopsis.db.database import Database
from ampelopsis.db.query import Column, columns_of, text_of
from ampelopsis.db.session import Row, Session, first_line
from ampelopsis.errors import UsageError

HARMLESS = {"search", "search_hits", "random", "clock_timestamp", "gen_random_uuid", "pg_sleep", "pg_database_size"}
HARMLESS |= {"pg_relation_size", "pg_table_size", "pg_indexes_size", "pg_total_relation_size"}
_QUOTED = re.compile(r"""--[^\n\r]*|'[^']*'|("[^"]*")""")
_ONE_SELECT = "Only one SELECT can run here, and it cannot write."


def names_in(text: str) -> set[str]:
    """Every word that might be a name. Strings are skipped only if it is plain where they end."""
    if not re.search(r"[\\$]|/\*", text):
        text = _QUOTED.sub(lambda found: f" {found[1] or ''} ", text)
    if re.search('u& ?"', text, re.IGNORECASE):
        raise UsageError('Names with escapes (U&"…") cannot be used here. Write the name plainly.')
    return set(re.findall(r"[a-z_][a-z0-9_]*", text.lower()))


def _vet(session: Session, text: str) -> None:
    """Raises UsageError if the role is too powerful, or if the query names something that is off limits."""
    role, powers = session.row("sandbox_powers")
    if powers:
        raise UsageError(
            f"Queries are off, because the role {role} {powers[0]}, and so could read the server's files. "
            "Connect as an ordinary role, or use the sql command."
        )
    names = names_in(text)
    if "amp_cookie" in names:
        raise UsageError("The crawl's cookies cannot be read here.")
    if refused := session.rows("sandbox_effects", names=sorted(names - HARMLESS)):
        raise UsageError(f"{refused[0][0]} can do more than read the crawl, so it cannot be used here.")


@contextmanager
def _time_limit(session: Session, seconds: float) -> Iterator[threading.Event]:
    """Cuts the connection after `seconds`, and sets the event.

    The server's own limit applies only to each statement alone.
    """
    expired = threading.Event()
    line = socket.socket(fileno=os.dup(session.fileno()))

    def cut() -> None:
        expired.set()
        with suppress(psycopg.Error):
            session.connection.cancel_safe(timeout=2)
        with suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(seconds, cut)
    timer.daemon = True
    timer.start()
    try:
        yield expired
    finally:
        timer.cancel()
        timer.join()
        line.close()


def _fetch(session: Session, rows: int) -> pq.abc.PGresult:
    result = session.connection.execute(f"fetch {rows} from answer".encode(), prepare=False).pgresult
    assert result is not None
    return result


def _rows(session: Session, result: pq.abc.PGresult, batch: int, as_text: bool) -> Iterator[Row]:
    types = [result.ftype(n) for n in range(result.nfields)]
    transformer = Transformer(session.connection)
    transformer.set_pgresult(result)
    while True:
        for row in range(result.ntuples):
            values = [result.get_value(row, n) for n in range(len(types))]
            yield tuple(map(text_of, values, types)) if as_text else transformer.load_sequence(values)
        if result.ntuples < batch:
            return
        result = _fetch(session, batch)


@contextmanager
def select(
    database: Database, text: str, seconds: float, batch: int, as_text: bool = True
) -> Iterator[tuple[list[Column], Iterator[Row]]]:
    """Runs a query, and gives its columns and its rows, `batch` at a time. Any failure raises UsageError."""
    with closing(database.connect_to_read()) as session:
        _vet(session, text)
        with _time_limit(session, seconds) as expired:
            try:
                session.connection.execute("begin read only")
                session.set_up_transaction()
                session.run("sandbox_limits", timeout=str(int(seconds * 1000)))
                # Asking for binary results selects the extended protocol, which refuses a second statement.
                session.connection.execute(f"declare answer no scroll cursor for {text}".encode(), binary=True)
                first = _fetch(session, batch)
                yield columns_of(first), _rows(session, first, batch, as_text)
            except psycopg.Error as error:
                raise UsageError(_explain(error, expired.is_set(), seconds)) from None


def _explain(error: psycopg.Error, expired: bool, seconds: float) -> str:
    if expired or isinstance(error, errors.QueryCanceled):
        return f"The query was stopped after {seconds:g} s. Narrow it, or use the sql command, which has no limit."
    is_other = isinstance(error, errors.SyntaxError | errors.FeatureNotSupported | errors.ReadOnlySqlTransaction)
    hint = _ONE_SELECT if is_other else error.diag.message_hint or ""
    return f"The query failed: {error.diag.message_primary or first_line(error)}. {hint}".strip()
