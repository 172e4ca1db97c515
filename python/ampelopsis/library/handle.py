"""What every part of `Crawl` builds on: its settings, its connection and its rules."""

import logging
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import Any, Self, TypeVar, cast

from ampelopsis.config import Config
from ampelopsis.config.ini import canonical_name
from ampelopsis.config.precedence import known_name
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import Sections
from ampelopsis.db import rules
from ampelopsis.db.database import Database
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError
from ampelopsis.model import Status
from ampelopsis.store import relocate
from ampelopsis.store.bodies import Unpacker, unpacker_for
from ampelopsis.web import seeds
from ampelopsis.web.seeds import BadSeed
from ampelopsis.web.urls import has_path, host_name, host_of, without_password

log = logging.getLogger(__name__)

T = TypeVar("T")


def read_argument(name: str, read: Callable[..., Any], value: Any, *more: Any) -> Any:
    try:
        return read(value, *more)
    except ValueError as error:
        raise UsageError(f"{name} must be {error}, not {value!r}.") from None


def one_or_many(given: Iterable[T]) -> Iterable[T]:
    """One value may stand for a list of one. A stream stays a stream."""
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [cast(T, given)]


class Handle:
    def __init__(self, config: str | Path | Config | None = None, **settings: Any) -> None:
        self.config = config if isinstance(config, Config) else Config.load(config, settings, origin="Crawl()")
        self.database = Database(self.config.local)
        self._session: Session | None = None
        self._rules_applied = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        # After Ctrl-C an embedded server finishes stopping by itself.
        self.close(patience=0.5 if isinstance(error, KeyboardInterrupt) else 60.0)

    def close(self, patience: float = 60.0) -> None:
        """Disconnects. If nobody else uses an embedded server, stops it, waiting at most `patience` seconds."""
        if self._session:
            self._session.close()
        self.database.close(patience)

    def connect(self, create: bool = False) -> Session:
        if self._session is None or self._session.connection.closed:
            self._session = self.database.connect(create)
        return self._session

    @cached_property
    def _unpacker(self) -> Unpacker:
        return unpacker_for(self.connect)

    def status(self) -> Status:
        return Status(*self.connect().row("status"))

    def rules(self, foresee: bool = False) -> Rulebook:
        """The settings in force for the crawl and its hosts; with `foresee`, once these are applied."""
        return rules.rulebook(self.connect(), self.config, foresee)

    def apply_rules(self) -> None:
        """Makes the crawl remember the rules among these settings. `seed` and `run` do this first."""
        session = self.connect(create=True)
        if not self._rules_applied:
            is_new = self.status().outlook == "unseeded" and not rules.remembered(session)[1]
            for change in rules.update(session, self.config.over):
                if not is_new:
                    log.info("%s", change)
                if change.name == "body_store" and change.after:
                    relocate.adopt(session, change.after)
            self._rules_applied = True

    def forget(self, name: str, host: str | None = None) -> bool:
        """Makes the crawl forget a rule or a login, everywhere or for one host. Returns whether it had it."""
        name = known_name(canonical_name(name), "--unset")
        section = host and host_name(host)

        def without(sections: Sections) -> Sections:
            kept = {
                title: {key: value for key, value in named.items() if key != name or section not in (None, title)}
                for title, named in sections.items()
            }
            return {title: named for title, named in kept.items() if named}

        _, origins = rules.remembered(self.connect())
        for change in rules.update(
            self.connect(), lambda *remembered: (without(remembered[0]), without(remembered[1]))
        ):
            log.info("%s", change)
        return without(origins) != origins

    def _find(self, text: str) -> str:
        """The URL that the user means. One without a scheme is whichever the crawl knows."""
        found = seeds.seed(text)
        if isinstance(found, BadSeed):
            raise UsageError(f"{found.problem}.")
        return str(self.connect().value("likely_url", found.url, host_of(found.url))) if found.guessed else found.url

    def _host_ids(self, hosts: Iterable[str] | str) -> list[int] | None:
        ids = []
        for host in one_or_many(hosts):
            if has_path(host):
                raise UsageError(f"{without_password(host)} is not a host. To mean its whole site, leave out the path.")
            covered = self.connect().value("hosts_covered", host_name(host) or "")
            if not covered:
                raise UsageError(f"This crawl has no host {host}. To list its hosts, run: sql 'select host from hosts'")
            ids += covered
        return ids or None
