"""Putting bodies into the body_store before the rows that name them."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from ampelopsis.db.database import RECONNECT_SECONDS
from ampelopsis.db.frontier import Body
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError, StoreError
from ampelopsis.store.packs import Shelf

log = logging.getLogger(__name__)
T = TypeVar("T")
Stash = Callable[[list[Body]], list[Body]]


def open_shelf(session: Session, store: str, worker: int | None) -> Shelf:
    return Shelf(*session.row("open_shelf", store, worker))


def shelved(shelf: Shelf, bodies: list[Body]) -> list[Body]:
    references = shelf.stash([body.frame for body in bodies])
    return [body._replace(frame=reference) for body, reference in zip(bodies, references, strict=True)]


@contextmanager
def stashing(session: Session, store: str | None) -> Iterator[Stash]:
    """For a command: a function that gives bodies as the database is to hold them."""
    if store is None:
        yield lambda bodies: bodies
        return
    shelf: Shelf | None = None

    def stash(bodies: list[Body]) -> list[Body]:
        nonlocal shelf
        if not bodies:
            return bodies
        # Only now, since a shelf in a folder that was never made looks like a store that has gone.
        shelf = shelf or open_shelf(session, store, None)
        session.rows("hold_shelf", shelf.id, True)
        return shelved(shelf, bodies)

    try:
        yield stash
    finally:
        if shelf and not (session.busy or session.connection.closed):
            with suppress(AmpelopsisError):
                session.rows("hold_shelf", shelf.id, False)


def patiently(work: Callable[[], T], pause: Callable[[float], bool]) -> T:
    """Tries for as long as a worker waits for the database, or until `pause` returns false."""
    since = None
    while True:
        try:
            return work()
        except StoreError as error:
            if since is None:
                since = time.monotonic()
                log.warning("%s Trying again.", error)
            if time.monotonic() > since + RECONNECT_SECONDS or not pause(0.3):
                raise


class Upload:
    """One pack on its way, beside the downloader's loop. `done` is called on another thread."""

    def __init__(self, shelf: Shelf, bodies: list[Body], done: Callable[[], None]) -> None:
        self._abandoned = threading.Event()
        self._outcome: list[Body] | Exception | None = None
        self._thread = threading.Thread(target=self._work, args=(shelf, bodies, done), daemon=True)
        self._thread.start()

    def _work(self, shelf: Shelf, bodies: list[Body], done: Callable[[], None]) -> None:
        try:
            self._outcome = patiently(lambda: shelved(shelf, bodies), lambda seconds: not self._abandoned.wait(seconds))
        except Exception as error:
            self._outcome = error
        done()

    def result(self) -> list[Body] | None:
        """None while it is on its way."""
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def settle(self, seconds: float) -> bool:
        """Stops trying again, and returns whether it has arrived by then."""
        self._abandoned.set()
        self._thread.join(seconds)
        return isinstance(self._outcome, list)
