"""One connection: named queries, hand-overs that need not block, and notifications."""

import json
import re
import select
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, TypeVar

import psycopg
from psycopg import errors, pq, sql
from psycopg.adapt import Transformer

from ampelopsis.db import wire
from ampelopsis.db.files import queries
from ampelopsis.errors import AmpelopsisError, DatabaseLostError, DiskFullError, ReadOnlyError, UsageError

T = TypeVar("T")
Row = tuple[Any, ...]
_FENCED = "AM001"
_DEADLOCK = b"40P01"


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turns a database error that nothing has explained into a message. It goes around a whole command or worker."""
    try:
        yield
    except psycopg.Error as error:
        code = f" (SQLSTATE {error.sqlstate})" if error.sqlstate else ""
        cause = (error.diag.message_primary or first_line(error)).rstrip(".")
        raise AmpelopsisError(f"The database failed: {cause}{code}. {error.diag.message_hint or ''}".strip()) from error


def _in_order(name: str, named: dict[str, Any]) -> list[Any]:
    parameters = queries()[name].parameters
    if named.keys() != set(parameters):
        raise TypeError(f"the query {name} takes {parameters}, not {list(named)}")
    return [named[each] for each in parameters]


class Session:
    """It is in autocommit mode, and every change is one statement: no lock outlasts a round trip.

    Behind a pooler each transaction may run on another backend, so there it prepares nothing, and what it sets lasts
    for one transaction.
    """

    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        self.connection = connection
        self._pg = connection.pgconn
        self._encoders: dict[str, list[wire.Encoder]] = {}
        self._types: dict[str, list[int]] = {}
        self.pooled = False
        self._schema = ""
        # Whether each transaction finds the crawl's search path, and the settings that the queries rely on.
        self._has_path = self._has_settings = True
        connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        self._sent: tuple[bytes, list[bytes | None]] | None = None
        self._result: pq.abc.PGresult | None = None
        # Set when a notification arrives. The caller clears it before it looks for work.
        self.hinted = self.hinted_by_others = True
        connection.add_notify_handler(lambda notify: self._notified(notify.pid))

    def _notified(self, sender: int) -> None:
        self.hinted = True
        self.hinted_by_others |= sender != self._pg.backend_pid

    def use_schema(self, name: str) -> None:
        """Sets the connection up for the crawl in that schema."""
        # In a transaction, for its isolation level: a standby refuses any query if the default is serializable.
        with self.transaction():
            backend, default_schema = self.row("backend")
            # A pooler makes up the process id that it gives its client.
            self._schema, self.pooled = name, backend != self.connection.info.backend_pid
            changes = self.rows("use_settings", locally=self.pooled)
            if self.pooled:
                self.connection.prepare_threshold = None
                self._has_path, self._has_settings = default_schema == name, (True,) not in changes
            else:
                self.run("use_schema", schema=name)

    def set_up_transaction(self) -> None:
        """Gives the open transaction the crawl's search path, and any settings that it lacks."""
        if not self._has_settings:
            self.run("use_settings", locally=True)
        self.run("use_schema_locally", schema=self._schema)

    @contextmanager
    def transaction(self, snapshot: bool = False) -> Iterator[None]:
        with self.translating(), self.connection.transaction():
            if snapshot:
                self.connection.execute("set transaction isolation level repeatable read")
            if self.pooled:
                self.set_up_transaction()
            yield

    def pinned(self, always: bool = True) -> AbstractContextManager[None]:
        """Behind a pooler, keeps one backend, set up for the crawl; unless `always`, only if it needs setting up."""
        needed = self.pooled and (always or not (self._has_path and self._has_settings))
        return self.transaction() if needed and self._is_idle else nullcontext()

    @property
    def _is_idle(self) -> bool:
        return self._pg.transaction_status == pq.TransactionStatus.IDLE

    def _qualified(self, name: str) -> bytes:
        prefix = sql.Identifier(self._schema).as_bytes(self.connection)
        return re.sub(rb"\bamp_", lambda match: prefix + b"." + match[0], queries()[name].text)

    def vacuum(self, name: str) -> None:
        """It cannot run in a transaction."""
        with self.translating():
            self.connection.execute(self._qualified(name), prepare=False)

    def close(self) -> None:
        self.connection.close()

    def cancel(self) -> None:
        """Asks the server to end the statement that is running, if there is one. Any thread may call it."""
        with suppress(psycopg.Error):
            self.connection.cancel_safe(timeout=2)

    def fileno(self) -> int:
        with self.translating():
            return self._pg.socket

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise UsageError("That text is not valid UTF-8. Check the encoding of your terminal or file.") from error
        except psycopg.Error as error:
            if isinstance(error, errors.DiskFull) or "No space left on device" in str(error):
                raise DiskFullError from error
            if self.connection.closed or (error.sqlstate or "").startswith(("57P", "08", _FENCED)):
                raise DatabaseLostError(f"Lost the database: {first_line(error)}.") from error
            if isinstance(error, errors.ReadOnlySqlTransaction):
                raise ReadOnlyError(f"The database refused: {first_line(error)}. Writing needs a primary.") from error
            if isinstance(error, errors.InsufficientPrivilege):
                raise UsageError(f"The database refused: {first_line(error)}. Connect as the crawl's owner.") from error
            if isinstance(error, errors.InvalidRegularExpression):
                raise UsageError(f"PostgreSQL cannot use the pattern: {first_line(error)}.") from error
            if isinstance(error, psycopg.OperationalError):
                raise AmpelopsisError(f"The database failed: {first_line(error)}.") from error
            raise

    def _execute(self, name: str, named: dict[str, Any], inner: str = "") -> psycopg.RawCursor[Row]:
        text = queries()[name].text.replace(b"/* query */", inner.encode())
        with self.translating(), self.pinned(always=False):
            return psycopg.RawCursor(self.connection).execute(
                text, _in_order(name, named) or None, prepare=False, binary=True
            )

    def rows_around(self, name: str, inner: str, /, **named: Any) -> list[Row]:
        """Runs a query with another, which ships with the package, in the place that it marks `/* query */`."""
        return self._execute(name, named, inner).fetchall()

    def run(self, name: str, /, **named: Any) -> None:
        self._execute(name, named)

    def rows(self, name: str, /, **named: Any) -> list[Row]:
        cursor = self._execute(name, named)
        return cursor.fetchall() if cursor.description else []

    def row(self, name: str, /, **named: Any) -> Row:
        return self.rows(name, **named)[0]

    def value(self, name: str, /, **named: Any) -> Any:
        return self.row(name, **named)[0]

    def dicts(self, name: str, /, **named: Any) -> list[dict[str, Any]]:
        cursor = self._execute(name, named)
        names = [column.name for column in cursor.description or ()]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def records(self, record: Callable[..., T], name: str, /, **named: Any) -> list[T]:
        """Each row as a `record`, whose fields have the names of the query's columns."""
        return [record(**row) for row in self.dicts(name, **named)]

    @property
    def busy(self) -> bool:
        return self._sent is not None

    def send(self, name: str, /, **named: Any) -> None:
        """Starts a hand-over. `receive` has its result once the socket has been readable enough."""
        self.send_encoded(name, self.encode(name, **named))

    def encode(self, name: str, /, **named: Any) -> list[bytes | None]:
        """Once a hand-over has been sent, the next of its name can be encoded while it runs."""
        pairs = zip(self._encoders.get(name) or self._prepare(name), _in_order(name, named), strict=True)
        return [None if value is None else encode(value) for encode, value in pairs]

    def send_encoded(self, name: str, values: list[bytes | None]) -> None:
        self._sent = name.encode(), values
        with self.translating():
            self._transmit(*self._sent)

    def _transmit(self, name: bytes, values: list[bytes | None]) -> None:
        formats = [pq.Format.BINARY] * len(values)
        if self.pooled:
            statement, types = self._qualified(name.decode()), self._types[name.decode()]
            with self._with_settings() if self._is_idle and not self._has_settings else nullcontext():
                self._pg.send_query_params(statement, values, types, formats, pq.Format.BINARY)
        else:
            self._pg.send_query_prepared(name, values, formats, pq.Format.BINARY)
        # flush() reads what the server sends meanwhile. consume_input() would send the rest and then read, so it might
        # take the whole reply off the socket on which the caller is about to wait.
        while self._pg.flush():
            self._wait(select.POLLIN | select.POLLOUT)

    @contextmanager
    def _with_settings(self) -> Iterator[None]:
        """Sends a statement in a transaction that has the settings. As a pipeline, that is still one round trip."""
        self._pg.enter_pipeline_mode()
        self._pg.send_query_params(b"begin isolation level read committed", None)
        self._pg.send_query_params(queries()["use_settings"].text, [b"true"])
        yield
        self._pg.send_query_params(b"commit", None)
        self._pg.pipeline_sync()

    def _wait(self, events: int) -> None:
        poll = select.poll()
        poll.register(self._pg.socket, events)
        poll.poll()

    def _prepare(self, name: str) -> list[wire.Encoder]:
        label = b"" if self.pooled else name.encode()
        with self.translating(), self.pinned():
            self._check(self._pg.prepare(label, queries()[name].text))
            described = self._check(self._pg.describe_prepared(label))
        oids = self._types[name] = [described.param_type(n) for n in range(described.nparams)]
        self._encoders[name] = [wire.builtin(oid) or wire.records(*self.row("type_parts", oid=oid)) for oid in oids]
        return self._encoders[name]

    @staticmethod
    def _check(result: pq.abc.PGresult) -> pq.abc.PGresult:
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise errors.error_from_result(result)
        return result

    def receive(self) -> "Reply | None":
        """Reads what has arrived, and returns the hand-over's result once it is committed."""
        pg = self._pg
        with self.translating():
            pg.consume_input()
            reply = None
            while self._sent and not pg.is_busy():
                if not self._take_result():
                    continue
                result, self._result = self._result, None
                assert result is not None
                if result.error_field(pq.DiagnosticField.SQLSTATE) == _DEADLOCK:
                    self._transmit(*self._sent)
                else:
                    self._sent = None
                    reply = Reply(self._check(result), self.connection)
            while notify := pg.notifies():
                self._notified(notify.be_pid)
            return reply

    def _take_result(self) -> bool:
        """Keeps the hand-over's first error, or else its last rows. Returns whether all of it has arrived."""
        result = self._pg.get_result()
        if result is None:
            return not self._pg.pipeline_status
        if result.status == pq.ExecStatus.PIPELINE_SYNC:
            self._pg.exit_pipeline_mode()
            if not self._is_idle:
                self._pg.exec_(b"rollback")
            return True
        # After the rows there may be an error from the commit.
        if self._result is None or (
            self._result.status != pq.ExecStatus.FATAL_ERROR and result.status != pq.ExecStatus.COMMAND_OK
        ):
            self._result = result
        return False

    def finish(self) -> "Reply":
        while True:
            with self.translating():
                self._wait(select.POLLIN)
            if reply := self.receive():
                return reply

    def call(self, name: str, /, **named: Any) -> "Reply":
        self.send(name, **named)
        return self.finish()


class Reply:
    def __init__(self, result: pq.abc.PGresult, connection: psycopg.Connection[Row]) -> None:
        self._result = result
        self._connection = connection

    def json(self) -> Any:
        return json.loads(bytes(self._result.get_value(0, 0) or b"null"))

    def rows(self) -> list[Row]:
        if not self._result.ntuples:
            return []
        transformer = Transformer(self._connection)
        transformer.set_pgresult(self._result)
        return transformer.load_rows(0, self._result.ntuples, tuple)

    def records(self, record: Callable[..., T]) -> list[T]:
        """Each row as a `record`, whose fields have the names of the columns."""
        names = [(self._result.fname(n) or b"").decode() for n in range(self._result.nfields)]
        return [record(**dict(zip(names, row, strict=True))) for row in self.rows()]
