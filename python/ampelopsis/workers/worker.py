"""What a downloader and a parser share: joining, following the rules, reconnecting and leaving."""

import logging
import os
import select
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from ampelopsis.config import Config
from ampelopsis.db import rules
from ampelopsis.db.database import RECONNECT_SECONDS, Database
from ampelopsis.db.frontier import Registration
from ampelopsis.db.records.offers import Heartbeat
from ampelopsis.db.session import Session, plain_errors
from ampelopsis.errors import AmpelopsisError, DatabaseLostError
from ampelopsis.workers import seed

log = logging.getLogger(__name__)

# A worker renews its lease, reaps dead workers and looks for work this often, whatever it is told.
BEAT = 0.3
# With nothing to do for this long, it asks whether the crawl is over.
LULL = 0.015
# Between two steps of the inbox or of a task, it does its own work for this long.
BETWEEN_STEPS = 0.05


@dataclass(frozen=True)
class Mode:
    """When a worker ends. By default that is when the crawl is complete, or must wait."""

    # Never, and it also queues the pages that are due for a revisit.
    follow: bool = False
    # When nothing is ready for it.
    single_action: bool = False
    # Only when it is told to stop.
    until_stopped: bool = False
    # It is part of a whole crawl, so the other stages run too, and a downloader may do a parser's work.
    whole_crawl: bool = False
    # For an indexer: what to make, if not the usual products, and up to when, if it only catches up.
    products: tuple[str, ...] = ()
    as_of: datetime | None = None


class StopFlag:
    """Raised by SIGTERM, or by the death of the process that started this one. A thread has no parent."""

    def __init__(self, parent: int | None) -> None:
        self.raised = False
        self._parent = parent
        self.fd, self._writer = os.pipe()
        if parent is not None:
            signal.signal(signal.SIGTERM, self.set)

    def close(self) -> None:
        fds, self.fd, self._writer = (self.fd, self._writer), -1, -1
        for fd in fds:
            if fd >= 0:
                os.close(fd)

    def set(self, *_: object) -> None:
        if not self.raised:
            self.raised = True
            os.write(self._writer, b"!")

    def check_parent(self) -> None:
        if self._parent not in (None, os.getppid()):
            self.set()


class Worker(ABC):
    """One connection's worth of a stage. After a lost connection a new one starts from nothing."""

    def __init__(self, stage: str, session: Session, config: Config, mode: Mode, stop: StopFlag) -> None:
        self.session = session
        self.config = config
        self.mode = mode
        self.stop = stop
        self.registration = Registration(session, stage, config.local, mode.follow)
        self.rules = rules.rulebook(session, config)
        self._told: set[str] = set()
        self._tell_disagreements()
        self.over = False
        self.next_beat = 0.0

    @abstractmethod
    def work(self) -> None:
        """Until `over`, or until the stop flag is raised."""

    @abstractmethod
    def rules_changed(self) -> None:
        """Forgets what the old rules decided."""

    def follow_rules(self, epoch: int) -> None:
        """Reads the rules again if the crawl's epoch has moved."""
        if epoch > self.rules.epoch:
            self.rules = rules.rulebook(self.session, self.config)
            self._tell_disagreements()
            self.rules_changed()

    def wait(self, seconds: float) -> None:
        """Waits for a notification, or to be stopped."""
        if select.select([self.session.fileno(), self.stop.fd], [], [], seconds)[0]:
            self.session.receive()

    def pause(self, seconds: float) -> bool:
        """Waits with its lease kept, and returns whether to go on."""
        self.registration.heartbeat()
        return not select.select([self.stop.fd], [], [], seconds)[0]

    def _tell_disagreements(self) -> None:
        before, self._told = self._told, set(self.config.disagreements(self.rules))
        for sentence in sorted(self._told - before):
            log.warning("%s", sentence)

    def on_heartbeat(self, beat: Heartbeat) -> None:
        """Acts on what the database says of the crawl."""
        self.stop.check_parent()
        self.follow_rules(beat.epoch)
        if beat.inbox:
            seed.admit_inbox(self.registration, self.rules)
        self.next_beat = (
            0.0 if beat.reaped else time.monotonic() + (BETWEEN_STEPS if beat.inbox or beat.upkeep else BEAT)
        )
        self.over = beat.outlook in ("complete", "waiting") and not (self.mode.follow or self.mode.until_stopped)


MakeWorker = Callable[[Session, Config, Mode, StopFlag], Worker]


@plain_errors()
def run(make: MakeWorker, stage: str, config: Config, mode: Mode, stop: StopFlag) -> None:
    """Runs a worker to its end, and makes a new one whenever the connection is lost or takes no writes."""
    database = Database(config.local)
    lost_at: float | None = None
    try:
        while not stop.raised:
            session = None
            try:
                session = database.connect()
                worker = make(session, config, mode, stop)
                if lost_at is not None:
                    log.info("The %s worker is connected again.", stage)
                lost_at = None
                try:
                    worker.work()
                except AmpelopsisError as error:
                    # Its claims are not to blame, and must get no strike.
                    if not isinstance(error, DatabaseLostError):
                        with suppress(AmpelopsisError):
                            worker.registration.leave()
                    raise
                with suppress(DatabaseLostError):  # Then the others give its claims back.
                    worker.registration.leave()
                return
            except DatabaseLostError as error:
                if lost_at is None:
                    lost_at = time.monotonic()
                    log.warning("%s The %s worker will connect again.", error, stage)
                elif time.monotonic() - lost_at > RECONNECT_SECONDS and not mode.follow:
                    raise
                select.select([stop.fd], [], [], min(0.05 + (time.monotonic() - lost_at) / 10, 2.0))
                stop.check_parent()
            finally:
                if session:
                    session.close()
    finally:
        database.close()
