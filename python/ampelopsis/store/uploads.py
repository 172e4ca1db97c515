"""Putting bodies into the body_store before the rows that name them."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from ampelopsis.db import packs
from ampelopsis.db.database import RECONNECT_SECONDS
from ampelopsis.db.records.fetching import Body
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError, StoreError
from ampelopsis.store.packs import PackWriter

log = logging.getLogger(__name__)
T = TypeVar("T")
# Writes bodies to the body_store, if there is one, and returns them as the database is to hold them.
Offload = Callable[[list[Body]], list[Body]]


def open_pack_writer(session: Session, store: str, worker: int | None) -> PackWriter:
    """Makes a writer with a new shelf of its own, for a worker or else for a command."""
    return PackWriter(packs.open_shelf(session, store, worker))


def _write_pack(writer: PackWriter, bodies: list[Body]) -> list[Body]:
    references = writer.write([body.frame for body in bodies])
    return [body._replace(frame=reference) for body, reference in zip(bodies, references, strict=True)]


@contextmanager
def offloading(session: Session, store: str | None) -> Iterator[Offload]:
    """Gives a command an Offload function, and closes its shelf afterwards."""
    if store is None:
        yield lambda bodies: bodies
        return
    writer: PackWriter | None = None

    def offload(bodies: list[Body]) -> list[Body]:
        nonlocal writer
        if not bodies:
            return bodies
        # Only now, since a shelf in a folder that was never made looks like a store that has gone.
        writer = writer or open_pack_writer(session, store, None)
        packs.hold_shelf(session, writer.id, True)
        return _write_pack(writer, bodies)

    try:
        yield offload
    finally:
        if writer and not (session.busy or session.connection.closed):
            with suppress(AmpelopsisError):
                packs.hold_shelf(session, writer.id, False)


def with_retries(work: Callable[[], T], pause: Callable[[float], bool]) -> T:
    """Retries `work` while the body_store is out of reach: for RECONNECT_SECONDS, or until `pause` returns false."""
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
    """Writes one pack on a thread, so that the downloader's loop goes on. `done` is called on that thread."""

    def __init__(self, writer: PackWriter, bodies: list[Body], done: Callable[[], None]) -> None:
        self._abandoned = threading.Event()
        self._outcome: list[Body] | Exception | None = None
        self._thread = threading.Thread(target=self._work, args=(writer, bodies, done), daemon=True)
        self._thread.start()

    def _work(self, writer: PackWriter, bodies: list[Body], done: Callable[[], None]) -> None:
        try:
            self._outcome = with_retries(
                lambda: _write_pack(writer, bodies), lambda seconds: not self._abandoned.wait(seconds)
            )
        except Exception as error:
            self._outcome = error
        done()

    def result(self) -> list[Body] | None:
        """Returns the bodies with references for frames, or None while the write goes on. Raises if it failed."""
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def settle(self, seconds: float) -> bool:
        """Stops retrying, waits at most `seconds`, and returns whether the pack was written."""
        self._abandoned.set()
        self._thread.join(seconds)
        return isinstance(self._outcome, list)
