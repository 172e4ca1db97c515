"""The downloader's loop: many leased hosts, one thread, and a database call that runs beside the requests."""

from collections.abc import Callable
from functools import partial
from math import inf
from time import monotonic

from ampelopsis.config import Config
from ampelopsis.db.records.fetching import Body, ExchangeReply, Holdings, HostAccess
from ampelopsis.db.records.offers import Heartbeat
from ampelopsis.db.records.parsing import ParseBatch
from ampelopsis.db.session import Session
from ampelopsis.db.sign_ins import SignIns
from ampelopsis.policy import steering
from ampelopsis.store.bodies import unpacker_for
from ampelopsis.store.packs import PackWriter
from ampelopsis.store.uploads import Upload, open_pack_writer
from ampelopsis.workers.download.call_queue import CallQueue
from ampelopsis.workers.download.curl.multi import Multi
from ampelopsis.workers.download.dispatcher import Dispatcher
from ampelopsis.workers.download.exchange_timer import FLUSH_SECONDS, ExchangeTimer
from ampelopsis.workers.download.fetchers import Fetcher, Loop
from ampelopsis.workers.download.host_lease import HostLease, settings_for
from ampelopsis.workers.download.inline_parser import IdleParser, InlineParser
from ampelopsis.workers.download.lease_pool import LeasePool
from ampelopsis.workers.download.result_batch import ResultBatch
from ampelopsis.workers.parse.watchdog import Watchdog
from ampelopsis.workers.worker import BEAT, LULL, Mode, StopFlag, Worker

# No request starts while this much waits for the database.
MAX_UNDELIVERED_BYTES = 50_000_000


class Downloader(Worker):
    """Leases hosts, has its fetcher request their URLs, and exchanges results for new claims with the database."""

    def __init__(
        self, make_fetcher: Callable[[Loop], Fetcher], session: Session, config: Config, mode: Mode, stop: StopFlag
    ) -> None:
        self.config = config
        self._database_fd = session.fileno()
        self.calls = CallQueue()
        self.multi = Multi([self._database_fd, stop.fd, self.calls.fd])
        self._fetcher = fetcher = make_fetcher(self)
        try:
            super().__init__(fetcher.stage, session, config, mode, stop)
            self._hooks = steering.functions(config, self.rules)
            self._inline = self._inline_parser()
        except BaseException:
            self._close_connections()
            raise
        self._lease_seconds = config.local.lease_seconds
        self._leases: dict[int, HostLease] = {}
        self._sign_ins = SignIns(session, self.registration)
        self._results = ResultBatch()
        self._timer = ExchangeTimer(self._leases, self._results, monotonic())
        self._dispatcher = Dispatcher(self, fetcher, self._timer, self._inline)
        self._schedule = self._dispatcher.schedule
        self._pool = LeasePool(self._leases, fetcher, self._dispatcher, self._lease_seconds)
        self._pack_writer: PackWriter | None = None
        # An exchange that waits for its bodies to reach the body_store.
        self._upload: tuple[Upload, Callable[[list[Body]], None]] | None = None
        # When the last call left. If it was answered, the worker's lease holds for a while from then.
        self._sent_at = monotonic()
        self._safe_until = self._sent_at + self._lease_seconds
        self._asked_in_lull = False

    def _inline_parser(self) -> InlineParser | None:
        parts = self.rules, self.config, self.registration, unpacker_for(lambda: self.session)
        if self._fetcher.brings_links:
            return InlineParser(*parts)
        return IdleParser(*parts, Watchdog(self.stop)) if self.mode.whole_crawl else None

    def work(self) -> None:
        try:
            while not (self.over or self.stop.raised):
                self._turn()
            self.multi.abort()
            self.calls.deliver()
            if self._drain():
                self._send_exchange(monotonic(), leaving=True)
                self._drain()
        finally:
            if self._upload:
                self._upload[0].settle(0)
            self._close_connections()
            for lease in self._leases.values():
                lease.close()

    def _close_connections(self) -> None:
        self.multi.close()
        self.calls.close()
        self._fetcher.close()

    def _drain(self) -> bool:
        """Waits for the exchange on its way. False if the body_store holds it up: its URLs are then fetched again."""
        self.registration.wait()
        if self._upload and self._upload[0].settle(0.4):
            self._call_database(monotonic())
            self.registration.wait()
        return not self._upload

    def rules_changed(self) -> None:
        self._hooks = steering.functions(self.config, self.rules)
        if self._inline:
            self._inline.rules_changed(self.rules)
        for lease in self._leases.values():
            lease.follow_rules(self.rules)
        self._timer.at_once()

    def host_access(self, host: str) -> HostAccess:
        return self.registration.host_access(host)

    def demand_grew(self) -> None:
        if sum(len(lease.waiting) for lease in self._leases.values()) < (self._fetcher.demand() or 0):
            self._timer.soon()

    def _turn(self) -> None:
        """Starts what is due, then waits for a response, the database or a timer."""
        now, next_start = monotonic(), inf
        if now < self._safe_until and self._results.bytes < MAX_UNDELIVERED_BYTES:
            next_start = self._dispatcher.start_requests(now)
        if self._schedule.ready and self._results.batch.results:  # Their hosts wait for room, and must not hold them.
            self._timer.by(now + FLUSH_SECONDS)
        wake_at = min(now + BEAT if self.session.busy else self._call_database(now), next_start)
        readable = self.multi.wait(max(wake_at - monotonic(), 0.0))
        if self.calls.fd in readable:
            self.calls.deliver()
        if self._database_fd in readable:
            self.registration.receive()

    def _call_database(self, now: float) -> float:
        """Starts the call that is due, if one is. Returns when to look again."""
        if self._upload:
            upload, send = self._upload
            if (bodies := upload.result()) is not None:
                self._upload = None
                send(bodies)
                return now + BEAT
            if self.next_beat > now:
                return self.next_beat
        if self.session.hinted:
            self._timer.hinted(now)
        exchange_at, beat_at = self._timer.next, self.next_beat
        if not (self._asked_in_lull or self.multi.running or self._dispatcher.is_waiting):
            beat_at = min(beat_at, self._dispatcher.busy_at + LULL)
        if self.next_beat <= now or beat_at <= now < exchange_at:
            self._asked_in_lull, self._sent_at = True, now
            self.registration.send_heartbeat(self._heartbeat_answered)
        elif exchange_at <= now:
            self._send_exchange(now)
        else:
            return min(exchange_at, beat_at)
        return now + BEAT

    def _heartbeat_answered(self, beat: Heartbeat) -> None:
        self._safe_until = self._sent_at + self._lease_seconds
        self.on_heartbeat(beat)
        if beat.outlook != "working":
            self._fetcher.crawl_is_idle(self._sent_at)
        self._timer.by(self._timer.last + BEAT)

    def _send_exchange(self, now: float, leaving: bool = False) -> None:
        holds = self._pool.holdings(self.rules, now, leaving)
        holds.suspect = self._schedule.suspect_among(holds.held_urls)
        holds.addresses = self._dispatcher.addresses.asks(now)
        holds.wants_dictionary_id = self._results.packer.wants_id
        epoch, fetched = self.rules.epoch, self._results.take(now)
        parsed = self._inline.take(fetched, is_idle=not holds.held_urls) if self._inline else ParseBatch()
        self._timer.started(now)
        for wait in {round(result.retry_in, 1) for result in fetched.results if result.retry_in is not None}:
            self._timer.recheck(now + wait + 0.1)
        self.session.hinted = self.session.hinted_by_others = False

        def send(bodies: list[Body]) -> None:
            fetched.bodies = {body.hash: body for body in bodies}
            self._sent_at = monotonic()
            answered = partial(self._exchange_answered, epoch, holds, bool(fetched.results))
            self.registration.send_exchange(epoch, fetched, parsed, holds, answered)

        bodies, store = list(fetched.bodies.values()), self.rules.root.body_store
        if not (bodies and store):
            send(bodies)
            return
        if self._pack_writer is None or self._pack_writer.store != store:
            self._pack_writer = open_pack_writer(self.session, store, self.registration.id)
        self._upload = Upload(self._pack_writer, bodies, lambda: self.calls.post(lambda: None)), send

    def _exchange_answered(self, epoch: int, holds: Holdings, delivered: bool, reply: ExchangeReply) -> None:
        self._safe_until = self._sent_at + self._lease_seconds
        now = self._timer.last = self._dispatcher.busy_at = monotonic()
        self._asked_in_lull = False
        self._schedule.clear(holds.suspect)
        packer = self._results.packer
        packer.spare_id = packer.spare_id or reply.dictionary_id
        if reply.parsed:  # The links that it stored were there for it to claim.
            self.session.hinted = self.session.hinted_by_others
        if self._inline and reply.parsed and epoch == self.rules.epoch:
            self._inline.stored(reply.parsed)
        self._dispatcher.addresses.answered(holds.addresses, reply.grants, reply.contested, now)
        self._take_claims(holds, reply, now)
        for host in reply.hosts:
            settings = self._fetcher.adjust(settings_for(host, self.rules), host.name)
            self._leases[host.id] = HostLease(host, settings, self.rules, self._results, self._hooks, now)
            if self._fetcher.uses_login(host.name):
                self._leases[host.id].watch_session(self._sign_ins, has_browser=self._fetcher.stage == "drive")
            self._dispatcher.add(self._leases[host.id])
            self._leases[host.id].guesses_sitemap = not self._fetcher.brings_links
            self._timer.recheck(now + max(host.work_in, 0))
        for host_id in reply.revoked:
            if (revoked := self._leases.get(host_id)) and not revoked.retiring:
                revoked.retire()
                self._timer.at_once()
        self._pool.has_idle_rival = reply.idle_rivals > 0
        if self._pool.shrink_to(reply.share):
            self._timer.at_once()
        if reply.throttled:
            self._timer.by(now + FLUSH_SECONDS)
        self.follow_rules(reply.epoch)

        if self.mode.single_action and (delivered or reply.throttled or reply.hosts or self._timer.is_planned):
            self._timer.by(now + FLUSH_SECONDS)
        elif self.mode.single_action:
            self.over |= all(lease.drained and not (lease.waiting or lease.requests) for lease in self._leases.values())

    def _take_claims(self, holds: Holdings, reply: ExchangeReply, now: float) -> None:
        for report in holds.reports:  # Only from now on can its pages' links come back.
            if not report.release:
                self._leases[report.host_id].last_busy = now
        for want in holds.wants:
            lease, claimed = self._leases[want.host_id], reply.claims.get(want.host_id)
            if want.urls or claimed:
                lease.drained = not claimed or claimed.drained
                if claimed:
                    lease.take(claimed, now)
                if lease.retiring:
                    lease.retire()
            elif lease.waiting:
                continue
            self._schedule.add(lease)
