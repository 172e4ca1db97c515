"""The user's own SQL."""

import select
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import psycopg
from psycopg import errors, pq
from psycopg.adapt import Transformer
from psycopg.rows import dict_row

from ampelopsis.db.session import Row, Session
from ampelopsis.errors import UsageError

_NUMBERS = (20, 21, 23, 700, 701, 1700)
_BOOLEAN = 16


class Column(NamedTuple):
    name: str
    is_number: bool
    oid: int = 0
    modifier: int = -1


def column(name: str, type: str) -> Column:
    """A column of one of PostgreSQL's built-in types."""
    oid = psycopg.postgres.types[type].oid
    return Column(name, oid in _NUMBERS, oid)


def type_name(column: Column) -> tuple[str, bool]:
    """Returns the name of a column's built-in type, or else "", and whether the column is an array of it."""
    found = psycopg.postgres.types.get(column.oid)
    return (found.name, column.oid == found.array_oid) if found else ("", False)


def refresh_statistics(session: Session) -> None:
    """Gives the planner statistics on tables that have grown since it last looked."""
    with session.translating(), suppress(errors.ReadOnlySqlTransaction), session.pinned(always=False):
        for (table,) in session.rows("stale_tables"):
            session.connection.execute(f"analyze (skip_locked) {table}".encode())


@contextmanager
def _users_query(session: Session) -> Iterator[None]:
    with session.translating(), session.pinned(always=False):
        try:
            refresh_statistics(session)
            yield
        except psycopg.Error as error:
            if session.connection.closed:
                raise
            raise UsageError(f"The query failed: {error}") from None


def run(session: Session, query: str, params: Sequence[Any] | None) -> list[dict[str, Any]]:
    """Runs the user's query and returns all its rows. A mistake in it raises UsageError."""
    with _users_query(session):
        cursor = session.connection.cursor(row_factory=dict_row).execute(query.encode(), params)
        return cursor.fetchall() if cursor.description else []


def with_parameters(session: Session, query: str, params: Sequence[Any] | None) -> str:
    """Returns the query with a literal for each %s, for `stream`, which takes no such parameters."""
    try:
        return psycopg.ClientCursor(session.connection).mogrify(query.encode(), params)
    except psycopg.Error as error:
        raise UsageError(f"The query failed: {error}") from None


def stream(session: Session, query: str, as_text: bool, values: Sequence[str] = ()) -> Iterator[list[Column] | Row]:
    """Runs the user's SQL, and yields for each statement that gives rows its columns, then its rows one by one.

    `values` are for $1, $2 and so on.
    """
    pg = session.connection.pgconn
    with _users_query(session):
        if values:
            pg.send_query_params(query.encode(), [value.encode() for value in values])
        else:
            pg.send_query(query.encode())
        pg.set_single_row_mode()
        transformer = Transformer(session.connection)
        types: list[int] | None = None
        while (result := _next_result(pg)) is not None:
            if result.status == pq.ExecStatus.FATAL_ERROR:
                raise errors.error_from_result(result)
            if result.status in (pq.ExecStatus.COPY_IN, pq.ExecStatus.COPY_OUT):
                raise UsageError("COPY needs psql. Use --format csv here, or run sql with no query.")
            if result.status not in (pq.ExecStatus.SINGLE_TUPLE, pq.ExecStatus.TUPLES_OK):
                continue
            if types is None:
                types = [result.ftype(n) for n in range(result.nfields)]
                transformer.set_pgresult(result)
                yield columns_of(result)
            if not result.ntuples:
                types = None
                continue
            cells = [result.get_value(0, n) for n in range(len(types))]
            yield tuple(map(text_of, cells, types)) if as_text else transformer.load_sequence(cells)


def columns_of(result: pq.abc.PGresult) -> list[Column]:
    """Describes the columns of a result."""
    return [
        Column((result.fname(n) or b"").decode(), result.ftype(n) in _NUMBERS, result.ftype(n), result.fmod(n))
        for n in range(result.nfields)
    ]


def text_of(value: bytes | None, oid: int) -> str | None:
    """Returns a value as PostgreSQL wrote it, but with booleans as true and false."""
    if value is None:
        return None
    return str(value == b"t").lower() if oid == _BOOLEAN else bytes(value).decode()


def _next_result(pg: pq.abc.PGconn) -> pq.abc.PGresult | None:
    while pg.is_busy():
        select.select([pg.socket], [pg.socket] if pg.flush() else [], [])
        pg.consume_input()
    return pg.get_result()
