"""The parse stage."""

import select
import signal
from time import monotonic

from ampelopsis.config import Config
from ampelopsis.db.frontier import Stored
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError
from ampelopsis.model import Verdict
from ampelopsis.store.bodies import unpacker_for
from ampelopsis.store.uploads import with_retries
from ampelopsis.workers.parse.page_parser import Reading
from ampelopsis.workers.parse.parse_batch import Keeper
from ampelopsis.workers.worker import BEAT, LULL, Mode, StopFlag, Worker

BATCH_PAGES = 200
BATCH_BYTES = 3_000_000
TICK = 0.25


class _Overdue(BaseException):
    """The page has had its time."""


class Parser(Worker):
    stage = "parse"

    def __init__(self, session: Session, config: Config, mode: Mode, stop: StopFlag) -> None:
        super().__init__(session, config, mode, stop)
        self._keeper = Keeper(self.rules, config)
        self._unpacker = unpacker_for(lambda: session)
        # Jobs commit out of order, so now and then a claim starts from the beginning again.
        self._after = 0
        self._reading = False
        self._ticks = 0
        signal.signal(signal.SIGALRM, self._tick)

    def rules_changed(self) -> None:
        self._keeper = Keeper(self.rules, self.config)
        self._after = 0

    def work(self) -> None:
        lull = False
        while not (self.over or self.stop.raised):
            if lull or monotonic() >= self.next_beat:
                self.hear(self.frontier.tend())
                self._after = 0
            self.session.hinted = False
            if pages := self.frontier.claim_jobs(self._after, BATCH_PAGES, BATCH_BYTES):
                self._after = max(page.job_id for page in pages)
                self._parse(pages)
                lull = False
            elif self.mode.single_action:
                self.over = self._after == 0 and self.next_beat > 0
                self._after = 0
            elif not (self.over or self.session.hinted):
                self._wait(BEAT if lull else LULL)
                lull = not self.session.hinted

    def _wait(self, seconds: float) -> None:
        if select.select([self.session.fileno(), self.stop.fd], [], [], seconds)[0]:
            self.session.receive()

    def _pause(self, seconds: float) -> bool:
        self.frontier.tend()
        return not select.select([self.stop.fd], [], [], seconds)[0]

    def _parse(self, pages: list[Stored]) -> None:
        with_retries(lambda: self._unpacker.packs.read_ahead(page.frame for page in pages), self._pause)
        signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
        self._arm_last_resort()
        try:
            for page in pages:
                if self.stop.raised:
                    return
                if page.url is not None:
                    self._keeper.keep(page, self._read_guarded(page))
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_PROF, 0)
        reply = self.frontier.finish_jobs(self.rules.epoch, self._keeper.found)
        if reply["epoch"] == self.rules.epoch:
            self._keeper.stored(reply)
        self.follow(reply["epoch"])

    def _arm_last_resort(self) -> None:
        """A hang inside a C library lets no tick run. Then SIGPROF kills the process, which strikes the job."""
        signal.setitimer(signal.ITIMER_PROF, self.rules.root.parse_timeout + 2)

    def _tick(self, *_: object) -> None:
        """Time is counted in ticks, so that being frozen for a while is not held against a page."""
        self._arm_last_resort()
        if not self._reading:
            return
        self._ticks += 1
        if self.stop.raised or (self._ticks - 1) * TICK > self.rules.root.parse_timeout:
            self._reading = False
            raise _Overdue
        if monotonic() >= self.next_beat + BEAT and not self.session.busy:
            self.frontier.tend()
            self.next_beat = monotonic()

    def _read_guarded(self, page: Stored) -> Reading | Verdict | None:
        try:
            body = self._unpacker.unpack(page.dictionary_id, page.frame)
            try:
                self._ticks, self._reading = 0, True
                return self._keeper.read(page, body)
            finally:
                self._reading = False
        except AmpelopsisError:
            raise
        except _Overdue:
            problem = f"parsing took longer than parse_timeout = {self.rules.root.parse_timeout:g}"
        except Exception as error:
            problem = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        return Verdict("parse_error", problem[:2000])
