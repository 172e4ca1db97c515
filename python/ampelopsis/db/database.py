"""Where a crawl's database is, and connections to it."""

import os
import re
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict

from ampelopsis.config.settings import Settings
from ampelopsis.db import embedded, libpq_variables, schema
from ampelopsis.db.session import Session, first_line
from ampelopsis.errors import DatabaseLostError, NoCrawlError, UsageError

# So that a server that has gone silent is noticed. The dsn may say otherwise.
_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
    "application_name": "ampelopsis",
}
_RETRY_SECONDS = 30
# How long a worker waits for a database, or a body_store, that has gone away.
RECONNECT_SECONDS = 600


class Database:
    def __init__(self, settings: Settings) -> None:
        self.schema = settings.schema
        self._parameters = _own_server(settings)
        self.server = None if self._parameters else embedded.EmbeddedServer(Path(settings.data_dir))

    def _locate(self) -> dict[str, Any]:
        if self.server:
            host = self.server.enter()
            return {"host": host, "port": embedded.PORT, "user": embedded.ROLE, "dbname": embedded.DATABASE}
        return self._parameters

    def connect(self, create: bool = False) -> Session:
        """Raises NoCrawlError if there is no crawl and `create` is false."""
        if self.server and not create and not self.server.exists:
            raise self._no_crawl()
        session = self.connect_bare()
        try:
            if not schema.prepare(session, self.schema, create):
                raise self._no_crawl()
        except BaseException:
            session.close()
            raise
        return session

    def connect_to_read(self) -> Session:
        """As the reader's role on the embedded server, else as the settings say. It never upgrades the schema."""
        return self.connect_bare(user=embedded.READER) if self.server else self.connect_bare()

    def connect_bare(self, **instead: str) -> Session:
        """With or without a crawl, and creating none."""
        session = Session(self._open(**instead))
        try:
            session.use_schema(self.schema)
        except BaseException:
            session.close()
            raise
        return session

    def _open(self, **instead: str) -> psycopg.Connection[tuple[Any, ...]]:
        deadline, has_failed = time.monotonic() + _RETRY_SECONDS, False
        while True:
            parameters: dict[str, Any] = _DEFAULTS | self._locate() | {"client_encoding": "UTF8"} | instead
            if self.server:
                parameters = libpq_variables.overrides() | parameters
            elif "," in str(parameters.get("host", "")) + str(parameters.get("hostaddr", "")):
                parameters.setdefault("target_session_attrs", "read-write")
            try:
                with libpq_variables.no_service() if has_failed else nullcontext():
                    return psycopg.connect(**parameters, autocommit=True)
            except psycopg.Error as error:
                # An embedded server that looked ready may be recovering from a crash, or dying.
                if not self.server or time.monotonic() > deadline or "too many clients" in str(error):
                    cause = first_line(error).rpartition("failed: ")[2].removeprefix("FATAL:").strip()
                    advice = f"See {self.server.folder}/postgres.log." if self.server else _advice(cause)
                    raise DatabaseLostError(f"Cannot connect to {self.place}: {cause}. {advice}") from None
                has_failed = True
                time.sleep(0.05)

    def close(self, patience: float = 60.0) -> None:
        if self.server:
            self.server.leave(patience)

    @property
    def place(self) -> str:
        if self.server:
            return str(self.server.folder) if self.server.durable else "a temporary database"
        server = ":".join(str(self._parameters[key]) for key in ("host", "port") if self._parameters.get(key))
        return f"the database {self._parameters.get('dbname', 'of the role')} at {server or 'the local socket'}"

    def _no_crawl(self) -> NoCrawlError:
        where = self.place if self.server and self.schema == "public" else f"schema {self.schema} of {self.place}"
        return NoCrawlError(where)

    def url(self) -> str:
        """For other tools. It holds no password."""
        parameters = {key: value for key, value in self._locate().items() if "password" not in key}
        if self.schema != "public":
            name = '"' + self.schema.replace('"', '""') + '"'
            escaped = name.replace("\\", "\\\\").replace(" ", "\\ ")
            parameters["options"] = f"{parameters.get('options', '')} -csearch_path={escaped}".strip()
        user, name = (quote(str(parameters.pop(key, "")), safe="") for key in ("user", "dbname"))
        return f"postgresql://{user}{'@' if user else ''}/{name}?{urlencode(parameters, safe='/', quote_via=quote)}"

    def environment(self) -> dict[str, str]:
        """For a program that is given `url`."""
        if self.server:
            return libpq_variables.environment_without()
        password = self._parameters.get("password")
        return os.environ | ({"PGPASSWORD": password} if password else {})


def _own_server(settings: Settings) -> dict[str, Any]:
    parts = {"user": settings.dbuser, "password": settings.dbpass, "port": settings.dbport}
    given = {key: value for key, value in parts.items() if value}
    if settings.dsn:
        # Part of the password would be taken for a host's name, looked up, and shown.
        if re.match(r"\w+://[^?]*[@/][^?]*@", settings.dsn):
            raise UsageError("In the password in dsn, write @ as %40 and / as %2F. Or give it apart, in dbpass.")
        try:
            return given | conninfo_to_dict(settings.dsn) or {"application_name": "ampelopsis"}
        except psycopg.Error:
            # The library's message may quote the password.
            raise UsageError(
                "dsn must look like postgresql://user:password@host/name, or host=... dbname=..."
            ) from None
    return {} if settings.is_embedded else given | {"host": settings.dbhost, "dbname": settings.dbname}


def _advice(cause: str) -> str:
    if "password" in cause or "role" in cause:
        return "Check the role and its password in dsn, or in dbuser and dbpass."
    if "does not exist" in cause:
        return "Create it with createdb, or name another in dsn or dbname."
    return "Check that the server is running, and that dsn, or dbhost and dbport, point at it."
