"""Runs the query of an export, a check or an alert, which may read whatever its role can, and writes nothing.

It is one statement that gives rows, in a read-only transaction that is rolled back. That leaves the server's own
functions whose effects no transaction holds, such as writing a file, and those are refused by name. This guards the
crawl's owner against mistakes; for SQL from other people there is `sandbox`.
"""

from collections.abc import Iterator, Sequence

import psycopg
from psycopg import errors, pq

from ampelopsis.db import query, sandbox, search
from ampelopsis.db.session import Row, Session
from ampelopsis.errors import UsageError

# Volatile, but with no effect that outlasts the query.
_HARMLESS = sandbox.HARMLESS | {
    *("array_sample", "array_shuffle", "random_normal", "setseed", "timeofday", "current_query", "currval", "lastval"),
    *("gen_random_bytes", "gen_salt", "uuid_generate_v1", "uuid_generate_v4", "uuidv4", "uuidv7", "ts_stat", "lo_get"),
    *("pg_is_in_recovery", "pg_ls_dir", "pg_read_file", "pg_read_binary_file", "pg_stat_file", "pg_tablespace_size"),
}
_ADVICE = "Here a query is one select, and cannot write. For anything else, use the sql command."


def stream(session: Session, text: str, as_text: bool) -> Iterator[list[query.Column] | Row]:
    """Yields the query's columns, and then its rows. Raises UsageError if it is not one statement that only reads."""
    _check_names(session, text)
    _index_for_search(session, text)
    query.refresh_statistics(session)
    with session.transaction():
        session.run("forbid_writes")
        _check_shape(session, text)
        try:
            yield from query.stream(session, text, as_text)
        except BaseException:
            session.close()  # It may be in the middle of a result, where it cannot roll back.
            raise
        raise psycopg.Rollback


def check(session: Session, text: str) -> list[str]:
    """Raises UsageError for what `stream` would refuse, and runs nothing. Returns the names of the columns."""
    _check_names(session, text)
    with session.transaction():
        return _check_shape(session, text)


def prepare(session: Session, text: str) -> list[str]:
    """As `check`, for a query that a routine is about to run read-only."""
    columns = check(session, text)
    _index_for_search(session, text)
    return columns


def _index_for_search(session: Session, text: str) -> None:
    """A search first indexes what is new, which it cannot do once the transaction is read-only."""
    if leads_to(session, text, ["search", "search_hits"]):
        search.hits(session, "", 0, "all", None)


def _check_names(session: Session, text: str) -> None:
    if refused := session.rows("native_effects", names=sorted(sandbox.names_in(text) - _HARMLESS)):
        raise UsageError(f"The query names {refused[0][0]}, which can do more than read. {_ADVICE}")


def leads_to(session: Session, text: str, targets: Sequence[str]) -> bool:
    """Whether a query names one of these views or functions, or one of the user's own that does."""
    return bool(session.value("names_lead_to", names=sorted(sandbox.names_in(text)), targets=list(targets)))


def _check_shape(session: Session, text: str) -> list[str]:
    """Has the server describe the text without running it. It refuses to prepare several statements."""
    pg = session.connection.pgconn
    result = pg.prepare(b"", text.encode())
    if result.status != pq.ExecStatus.FATAL_ERROR:
        result = pg.describe_prepared(b"")
    if result.status == pq.ExecStatus.FATAL_ERROR:
        error = errors.error_from_result(result)
        if session.connection.closed:
            raise error
        if error.diag.source_function == "exec_parse_message":
            raise UsageError(f"The query has more than one statement. {_ADVICE}")
        raise UsageError(f"The query failed: {error}")
    if not result.nfields:
        raise UsageError(f"The query gives no columns. {_ADVICE}")
    return [column.name for column in query.columns_of(result)]
