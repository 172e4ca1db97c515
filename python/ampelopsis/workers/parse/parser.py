"""The parser's loop: claim stored bodies, parse them, store what they say."""

from contextlib import closing
from time import monotonic

from ampelopsis.config import Config
from ampelopsis.db.records.parsing import StoredFetch
from ampelopsis.db.session import Session
from ampelopsis.model import Verdict
from ampelopsis.store.bodies import unpacker_for
from ampelopsis.store.uploads import with_retries
from ampelopsis.workers.parse.batch_builder import BatchBuilder, as_earlier
from ampelopsis.workers.parse.page_parser import ParsedPage
from ampelopsis.workers.parse.watchdog import KeepAlive, Watchdog
from ampelopsis.workers.worker import BEAT, LULL, Mode, StopFlag, Worker

BATCH_PAGES = 200
BATCH_BYTES = 3_000_000


class Parser(Worker):
    def __init__(self, session: Session, config: Config, mode: Mode, stop: StopFlag) -> None:
        super().__init__("parse", session, config, mode, stop)
        self._builder = BatchBuilder(self.rules, config)
        self._unpacker = unpacker_for(lambda: session)
        self._watchdog = Watchdog(stop)
        self._keep_alive = KeepAlive(self.registration.heartbeat)
        # The last job that it claimed. Jobs commit out of order, so now and then it starts from the beginning again.
        self._after = 0

    def rules_changed(self) -> None:
        self._builder = BatchBuilder(self.rules, self.config)
        self._after = 0

    def work(self) -> None:
        lull = False
        with closing(self._keep_alive):
            while not (self.over or self.stop.raised):
                if lull or monotonic() >= self.next_beat:
                    self.on_heartbeat(self.registration.heartbeat())
                    self._after = 0
                self.session.hinted = False
                if pages := self.registration.claim_jobs(self._after, BATCH_PAGES, BATCH_BYTES):
                    self._after = max(page.job_id for page in pages)
                    self._parse_batch(pages)
                    lull = False
                elif self.mode.single_action:
                    self.over = self._after == 0 and self.next_beat > 0
                    self._after = 0
                elif not (self.over or self.session.hinted):
                    self.wait(BEAT if lull else LULL)
                    lull = not self.session.hinted

    def _parse_batch(self, pages: list[StoredFetch]) -> None:
        outdated = self.registration.outdated_versions(pages, self.rules, self._builder.recipe)
        frames = [page.frame for page in (*pages, *outdated.values())]
        with_retries(lambda: self._unpacker.packs.read_ahead(frames), self.pause)
        with self._keep_alive.running(), self._watchdog.armed(self.rules.root.parse_timeout):
            for page in pages:
                if page.url is not None:
                    before = outdated.get((page.url_id, page.attempt))
                    self._builder.add(page, self._parse(page), before and as_earlier(before, self._parse(before)))
                if self.stop.raised:
                    return
        epoch, receipt = self.registration.finish_jobs(self.rules.epoch, self._builder.batch)
        if receipt:
            self._builder.stored(receipt)
        self.follow_rules(epoch)

    def _parse(self, page: StoredFetch) -> ParsedPage | Verdict | None:
        """Whatever goes wrong with one page becomes its verdict."""
        try:
            with self._keep_alive.connection_lock:  # It may have to load a dictionary.
                body = self._unpacker.unpack(page.dictionary_id, page.frame)
        except ValueError as error:
            return Verdict("parse_error", str(error))
        parsed, problem = self._watchdog.attempt(lambda: self._builder.parse(page, body))
        return parsed if problem is None else Verdict("parse_error", problem)
