"""Deletes removed sites in a thread, so that no page waits for a huge one."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from ampelopsis.config import Config
from ampelopsis.control import queue
from ampelopsis.crawl import Crawl
from ampelopsis.db import tasks
from ampelopsis.db.console_removal import Removal
from ampelopsis.db.session import Session, plain_errors
from ampelopsis.errors import AmpelopsisError, UsageError
from ampelopsis.store.bodies import unpacker_for


class RemovalProgress(NamedTuple):
    """How far a removal has come."""

    site: str
    urls: int = 0
    # Once the URLs are gone, the bodies that no other site has are dropped.
    is_dropping_bodies: bool = False
    error: str | None = None


class BackgroundRemover:
    """Takes the steps of one purge after another. What it leaves is still a task, for the next console or crawl."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._thread = ThreadPoolExecutor(1)
        self._stopping = threading.Event()
        self._session: Session | None = None
        self._last: Future[int | None] | None = None
        # Of the removal that is under way, or of the last one if it failed.
        self.progress: RemovalProgress | None = None

    @property
    def is_deleting(self) -> bool:
        """Whether URLs are being deleted. Until they are gone, the crawl's figures count them."""
        now = self.progress
        return bool(now and not (now.error or now.is_dropping_bodies))

    def finish(self, removal: Removal, patience: float) -> int | None:
        """Has a removal finished. Returns how many URLs it deleted, if it ends well within `patience` seconds."""
        self._last = future = self._thread.submit(self._run, removal)
        return future.result() if wait([future], patience).done else None

    def require_idle(self) -> None:
        """Raises UsageError while URLs are being deleted, since seeding would wait for that."""
        if (now := self.progress) and self.is_deleting:
            raise UsageError(f"Nothing was added: {now.site} is still being removed. Try again once it is gone.")

    def _run(self, removal: Removal) -> int | None:
        if self._stopping.is_set():
            return None
        self.progress = progress = RemovalProgress(removal.site)
        try:
            with plain_errors(), Crawl(self._config) as crawl:
                self._session = session = crawl.connect()
                while (step := tasks.step(session, removal.task)).phase != "finished":
                    self.progress = progress = progress._replace(urls=step.changed)
                    if self._stopping.is_set():
                        return None
                self.progress = progress = RemovalProgress(removal.site, step.changed, is_dropping_bodies=True)
                queue.drop_purged(session, self._config, unpacker_for(crawl.connect))
        except AmpelopsisError as error:
            self.progress = progress._replace(error=str(error))
            return None
        self.progress = None
        return step.changed

    def stop(self) -> None:
        """Cancels the statement at hand, which loses only that step, and waits for the thread."""
        self._stopping.set()
        while self._last and not wait([self._last], 0.1).done:
            if self._session:
                self._session.cancel()
        self._thread.shutdown()
