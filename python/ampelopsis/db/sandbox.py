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
_DECLARE = "declare answer no scroll cursor for "
_COMMENT = re.compile(r"--[^\n]*|/\*.*?(?:\*/|$)", re.DOTALL)
_OTHER_COMMAND = re.compile(
    r"(insert|update|delete|merge|truncate|copy|create|alter|drop|grant|revoke|comment|refresh|reindex|vacuum|analyze"
    r"|explain|show|set|reset|begin|start|commit|rollback|lock|call|do|prepare|execute|declare|listen|notify)\b",
    re.IGNORECASE,
)
MAX_MESSAGE = 400


class MistakeError(UsageError):
    """A query failed at the character with this offset in its text."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.offset = offset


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
    database: Database, text: str, seconds: float, batch: int, as_text: bool = True, skip: int = 0
) -> Iterator[tuple[list[Column], Iterator[Row]]]:
    """Runs a query, and gives its columns and its rows after `skip`, `batch` at a time. Failures raise UsageError."""
    with closing(database.connect_to_read()) as session:
        _vet(session, text)
        with _time_limit(session, seconds) as expired:
            try:
                session.connection.execute("begin read only")
                session.set_up_transaction()
                session.run("sandbox_limits", timeout=str(int(seconds * 1000)))
                # Asking for binary results selects the extended protocol, which refuses a second statement.
                session.connection.execute((_DECLARE + text).encode(), binary=True)
                if skip:
                    session.connection.execute(f"move {skip:d} in answer".encode(), prepare=False)
                first = _fetch(session, batch)
                yield columns_of(first), _rows(session, first, batch, as_text)
            except psycopg.Error as error:
                raise _explained(error, text, expired.is_set(), seconds) from None


def _explained(error: psycopg.Error, text: str, expired: bool, seconds: float) -> UsageError:
    if expired or isinstance(error, errors.QueryCanceled):
        return UsageError(
            f"The query was stopped after {seconds:g} s. Narrow it, or use the sql command, which has no limit."
        )
    offset = int(error.diag.statement_position or 0) - 1 - len(_DECLARE)
    if _is_no_select(error, text, offset):
        return UsageError(f"{_ONE_SELECT} For anything else, use the sql command.")
    cause, hint = (
        _shortened(each) for each in (error.diag.message_primary or first_line(error), error.diag.message_hint or "")
    )
    message = f"The query failed: {cause}. {hint}".strip()
    return MistakeError(message, offset) if offset >= 0 else UsageError(message)


def _is_no_select(error: psycopg.Error, text: str, offset: int) -> bool:
    """Whether the text was refused for being another kind of statement, or several, and not for a mistake in it."""
    if isinstance(error, errors.ReadOnlySqlTransaction):
        return True
    if error.diag.source_function in ("exec_parse_message", "transformDeclareCursorStmt"):
        return True
    if not isinstance(error, errors.SyntaxError) or offset < 0:
        return False
    before = _COMMENT.sub("", text[:offset]).strip().lower()
    is_first = not before or (before.startswith("with") and before.endswith(")"))
    return is_first and bool(_OTHER_COMMAND.match(text, offset))


def _shortened(message: str) -> str:
    """A message may quote a whole value."""
    return message if len(message) <= MAX_MESSAGE else f"{message[: MAX_MESSAGE - 100]} … {message[-100:]}"
