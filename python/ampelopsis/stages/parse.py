"""The parse stage."""

import select
import signal
from time import monotonic

from ampelopsis.config import Config
from ampelopsis.db.frontier import Parsed, Stored
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError
from ampelopsis.stages.linking import Linker
from ampelopsis.stages.worker import BEAT, LULL, Mode, StopFlag, Worker
from ampelopsis.store.bodies import Unpacker
from ampelopsis.web import html, http, sitemaps
from ampelopsis.web.urls import host_of

BATCH_PAGES = 200
BATCH_BYTES = 3_000_000
TICK = 0.25


class _Overdue(BaseException):
    """The page has had its time."""


class Parser(Worker):
    stage = "parse"

    def __init__(self, session: Session, config: Config, mode: Mode, stop: StopFlag) -> None:
        super().__init__(session, config, mode, stop)
        self._reader = html.Reader()
        self._linker = Linker(self.rules)
        self._unpacker = Unpacker(lambda dictionary_id: session.value("dictionary", dictionary_id))
        # Jobs commit out of order, so now and then a claim starts from the beginning again.
        self._after = 0
        self._reading = False
        self._ticks = 0
        signal.signal(signal.SIGALRM, self._tick)

    def rules_changed(self) -> None:
        self._linker = Linker(self.rules)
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

    def _parse(self, pages: list[Stored]) -> None:
        signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
        self._arm_last_resort()
        try:
            for page in pages:
                if self.stop.raised:
                    return
                if page.url is not None:
                    self._linker.found.documents.append(self._read_guarded(page))
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_PROF, 0)
        reply = self.frontier.finish_jobs(self.rules.epoch, self._linker.found)
        if reply["epoch"] == self.rules.epoch:
            self._linker.stored(reply["host_ids"], reply["url_ids"])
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

    def _read_guarded(self, page: Stored) -> Parsed:
        key = page.host_id, page.url_id, page.attempt, page.depth, page.role == "page"
        try:
            body = self._unpacker.unpack(page.dictionary_id, page.frame)
            try:
                self._ticks, self._reading = 0, True
                return Parsed(*key, *self._read(page, body))  # type: ignore[arg-type]
            finally:
                self._reading = False
        except AmpelopsisError:
            raise
        except _Overdue:
            problem = f"parsing took longer than parse_timeout = {self.rules.root.parse_timeout:g}"
        except Exception as error:
            problem = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        self._reader = html.Reader()
        return Parsed(*key, "parse_error", problem[:2000])

    def _read(self, page: Stored, body: bytes) -> tuple[str | bool | None, ...]:
        """The fields of `Parsed` from `reason` on."""
        if page.role == "sitemap":
            sitemap = sitemaps.read(body, page.url)
            self._linker.sitemap(page, sitemap)
            return ("too_many_links", f"only its first {sitemaps.MAX_URLS:,} URLs are kept") if sitemap.too_many else ()
        headers = http.fields(page.head)
        if page.content_type not in http.HTML:
            return None, None, not {"noindex", "none"}.isdisjoint(html.header_directives(headers))

        settings = self.rules.for_host(host_of(page.url))
        doc = self._reader.read(page.url, headers, body, settings.max_links)
        self._linker.page(page, settings, doc.links, doc.text)
        flaw = (
            ("too_many_links", f"only its first {len(doc.links):,} links are kept")
            if doc.too_many_links
            else (None, None)
        )
        keep_text = settings.store_text and not (doc.noindex and settings.obey_nofollow)
        return *flaw, doc.noindex, doc.title, doc.description, doc.lang, doc.canonical, doc.text if keep_text else None
