"""The download stage: many leased hosts, one loop, and a database call that runs beside it."""

import resource
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import inf
from time import monotonic
from typing import Any

from ampelopsis.config import Config
from ampelopsis.db.frontier import Body, Findings, Heartbeat, Want
from ampelopsis.db.session import Session
from ampelopsis.model import Claim
from ampelopsis.policy import outcomes, steering
from ampelopsis.policy.outcomes import Response
from ampelopsis.store.bodies import Packer
from ampelopsis.store.packs import PackWriter
from ampelopsis.store.uploads import Upload, open_pack_writer
from ampelopsis.web.urls import host_of, without_port
from ampelopsis.workers.download import robots_cache as robots
from ampelopsis.workers.download.call_queue import Mailbox
from ampelopsis.workers.download.curl.multi import Client, Transport
from ampelopsis.workers.download.exchange_timer import FLUSH_SECONDS, Timetable
from ampelopsis.workers.download.host_lease import Lease
from ampelopsis.workers.download.host_schedule import Lineup
from ampelopsis.workers.download.result_batch import Outbox
from ampelopsis.workers.download.robots_cache import Gate
from ampelopsis.workers.worker import BEAT, LULL, Mode, StopFlag, Worker

# No request starts while this much waits for the database.
MAX_UNDELIVERED_BYTES = 50_000_000
# A polite host is idle most of the time, so a downloader leases more hosts than it has connections.
HOSTS_PER_CONNECTION = 10
# A host is given back when it has been empty, or must now be left alone, for this long.
LINGER = 2.0
LONG_WAIT = 5.0
SUSPECT_STRIKES = 2


class Downloader(Worker):
    stage = "download"
    has_browser = False

    def __init__(self, session: Session, config: Config, mode: Mode, stop: StopFlag) -> None:
        super().__init__(session, config, mode, stop)
        self._lease_seconds = config.local.lease_seconds
        self._max_sockets = _raise_file_limit() - 64
        self._database_fd = session.fileno()
        self.mailbox = Mailbox()
        self._transport = Transport([self._database_fd, stop.fd, self.mailbox.fd])
        self._outbox = Outbox()
        self._packer = Packer(self._outbox.add_dictionary)
        self._functions = steering.functions(config, self.rules)
        self._shelf: PackWriter | None = None
        # An exchange that waits for its bodies to reach the body_store.
        self._upload: tuple[Upload, Callable[[list[Body]], None]] | None = None
        self._leases: dict[int, Lease] = {}
        self._lineup = Lineup()
        self._timetable = Timetable(self._leases, self._outbox, monotonic())

        self._on_reply: Callable[[Any, float], None] | None = None
        self._sent_at = self._busy_at = monotonic()
        self._safe_until = self._sent_at + self._lease_seconds
        self._asked_in_lull = False

    def work(self) -> None:
        try:
            while not (self.over or self.stop.raised):
                self._turn()
            self._transport.abort()
            self.mailbox.deliver()
            if self._drain():
                self._send_exchange(monotonic(), leaving=True)
                self._drain()
        finally:
            if self._upload:
                self._upload[0].settle(0)
            self._transport.close()
            self.mailbox.close()
            for lease in self._leases.values():
                lease.close()

    def _drain(self) -> bool:
        """Waits for the exchange on its way. False if the body_store holds it up: its URLs are then fetched again."""
        if self.session.busy:
            self._replied(self.session.finish().json())
        if self._upload and self._upload[0].settle(0.4):
            self._call_database(monotonic())
            self._replied(self.session.finish().json())
        return not self._upload

    def rules_changed(self) -> None:
        self._functions = steering.functions(self.config, self.rules)
        for lease in self._leases.values():
            lease.retire()
        self._timetable.at_once()

    def _turn(self) -> None:
        now, lineup = monotonic(), self._lineup
        lineup.ring(now)
        if now < self._safe_until and self._outbox.bytes < MAX_UNDELIVERED_BYTES:
            while lineup.ready and self._has_room():
                self._advance(lineup.pop(), now)

        wake_at = min(now + BEAT if self._on_reply else self._call_database(now), lineup.next_timer)
        ended, readable = self._transport.wait(max(wake_at - monotonic(), 0.0))
        for finish, response in ended:
            finish(response)
        if self.mailbox.fd in readable:
            self.mailbox.deliver()
        if self._database_fd in readable and (reply := self.session.receive()):
            self._replied(reply.json())

    # Requests

    def _has_room(self) -> bool:
        return len(self._transport.running) < self.rules.root.max_num_conn

    def _advance(self, lease: Lease, now: float) -> None:
        """Starts the lease's next request if it may. Whatever ends its wait makes it ready again."""
        upcoming = lease.next_claim(now)
        if lease.changed or not upcoming:
            self._timetable.plan_for(lease, now)
        if not upcoming or lease.unsent or lease.requests >= lease.settings.max_conn_per_host:
            return
        claim, gate = upcoming
        if gate.fetching:
            return
        if (start := lease.pace.next_start) > now:
            self._lineup.add_at(lease, start)
            return
        if now >= gate.expires:
            self._request_robots(lease, gate, claim, now)
        elif lease.settings.render == "always" and claim.role == "page" and not self.has_browser:
            lease.needs_browser = True
            lease.retire()
            self._timetable.soon()
        elif claim.strikes >= SUSPECT_STRIKES and claim.id != self._lineup.cleared:
            if self._lineup.add_suspect(lease, claim.id):
                self._timetable.at_once()
        else:
            lease.active[claim.id] = lease.waiting.popleft()
            self._fetch(lease, claim, now)
            self._lineup.add(lease)

    def _fetch(self, lease: Lease, claim: Claim, now: float) -> None:
        self._transport.start(
            *(lease.client, claim.url, partial(self._page_ended, lease, claim), partial(lease.body_limit, claim)),
            *(self._begin(lease, now), lease.conditions(claim)),
        )

    def _begin(self, lease: Lease, now: float) -> Callable[[float], None] | None:
        """Counts a request as started. Returns what to call when it leaves, if that matters."""
        lease.requests += 1
        lease.pace.sent(now)
        lease.unsent = lease.pace.delay > 0
        return partial(self._sent, lease) if lease.unsent else None

    def _sent(self, lease: Lease, now: float) -> None:
        lease.pace.sent(now)
        lease.unsent = False
        self._lineup.add(lease)

    def _request_ended(self, lease: Lease, response: Response) -> None:
        lease.requests -= 1
        lease.last_busy = self._busy_at = response.finished
        if response.sent == response.started:
            lease.unsent = False
        self._lineup.add(lease)

    def _page_ended(self, lease: Lease, claim: Claim, response: Response) -> None:
        if lease.settings.render != "never":
            response.rendered = False
            if (body := outcomes.to_render(lease.settings, claim, response)) is not None:
                self._render(lease, claim, response, body)
                return
        self._request_ended(lease, response)
        lease.answered(claim, response)

    def _render(self, lease: Lease, claim: Claim, response: Response, body: bytes) -> None:
        self._request_ended(lease, response)
        lease.leave_to_browser(claim, response)

    def _is_trusted(self, host: str) -> bool:
        if self.session.busy:
            self._replied(self.session.finish().json())
        return bool(self.session.value("host_is_trusted", host))

    def _request_robots(self, lease: Lease, gate: Gate, claim: Claim, now: float) -> None:
        client, host = lease.client, host_of(gate.next_url)
        if host != lease.name:
            trusted = lease.trusted and without_port(host) == without_port(lease.name)
            trusted = trusted or self._is_trusted(host)
            client = Client(self.rules.for_requests(host, None), host, trusted=trusted)

        def finish(response: Response) -> None:
            self._request_ended(lease, response)
            lease.robots_answered(gate, claim, response)
            if client is not lease.client:
                client.close()

        gate.fetching = True
        if client.refusal:
            lease.requests += 1
            finish(Response(now, now, now, error=client.refusal, may_pass=False))
        else:
            self._transport.start(client, gate.next_url, finish, robots.body_limit, self._begin(lease, now))

    # The database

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
            self._timetable.hinted(now)
        exchange_at = self._timetable.next
        beat_at = self.next_beat
        if not (self._asked_in_lull or self._transport.running or self._lineup.next_timer < inf):
            beat_at = min(beat_at, self._busy_at + LULL)
        if self.next_beat <= now or beat_at <= now < exchange_at:
            self._asked_in_lull = True
            self._sent_at, self._on_reply = now, self._tended
            self.frontier.send_tend()
        elif exchange_at <= now:
            self._send_exchange(now)
        else:
            return min(exchange_at, beat_at)
        return now + BEAT

    def _replied(self, reply: Any) -> None:
        on_reply, self._on_reply = self._on_reply, None
        assert on_reply
        self._safe_until = self._sent_at + self._lease_seconds
        on_reply(reply, monotonic())

    def _tended(self, reply: Any, now: float) -> None:
        self.hear(Heartbeat(**reply))
        self._timetable.by(self._timetable.last + BEAT)

    def _send_exchange(self, now: float, leaving: bool = False) -> None:
        reports, wants = [], []
        held_hosts: list[int] = []
        held: list[int] = []
        capacity = 0 if leaving else self._capacity()
        crowded = len(self._leases) >= capacity
        for lease in list(self._leases.values()):
            if leaving or self._has_had_its_turn(lease, now, crowded):
                lease.retire()
            release = lease.retiring and (leaving or not lease.requests)
            if release or lease.changed:
                reports.append(lease.report(now, release))
            if lease.waiting or lease.active:
                held += [claim.id for claim in lease.waiting]
                held += lease.active
                held_hosts += [lease.id] * (len(held) - len(held_hosts))
            if release:
                self._release(lease)
            elif not lease.retiring:
                wants.append(self._want(lease, now))
        suspect = self._lineup.suspect_among(held)

        delivery = self._outbox.take(now)
        self._timetable.started(now)
        for wait in {round(result.retry_in, 1) for result in delivery.results if result.retry_in is not None}:
            self._timetable.recheck(now + wait + 0.1)
        self.session.hinted = False
        exchange = partial(
            self.frontier.send_exchange,
            self.rules.epoch,
            delivery,
            reports=reports,
            held_hosts=held_hosts,
            held=held,
            suspect=suspect,
            wants=wants,
            page_limit=self.rules.root.page_limit,
            holding=len(self._leases),
            capacity=self._vacancies(capacity, now),
            wants_dictionary_id=self._packer.wants_id,
            found=self._findings(),
        )

        def send(bodies: list[Body]) -> None:
            delivery.bodies = {body.hash: body for body in bodies}
            self._sent_at = monotonic()
            self._on_reply = partial(self._exchanged, wants, suspect, bool(delivery.results))
            exchange()

        bodies, store = list(delivery.bodies.values()), self.rules.root.body_store
        if not (bodies and store):
            send(bodies)
            return
        if self._shelf is None or self._shelf.store != store:
            self._shelf = open_pack_writer(self.session, store, self.frontier.id)
        self._upload = Upload(self._shelf, bodies, lambda: self.mailbox.post(lambda: None)), send

    def _lease(self, host: dict[str, Any], now: float) -> Lease:
        return Lease(host, self.rules, self._outbox, self._packer, self._functions, now)

    def _release(self, lease: Lease) -> None:
        del self._leases[lease.id]
        lease.close()

    def _vacancies(self, capacity: int, now: float) -> int:
        """How many hosts it would hold after this exchange."""
        return capacity

    def _want(self, lease: Lease, now: float) -> Want:
        return lease.want(now)

    def _findings(self) -> Findings | None:
        """What the results say, from a downloader that reads them itself."""
        return None

    def _capacity(self) -> int:
        root = self.rules.root
        return max(min(HOSTS_PER_CONNECTION * root.max_num_conn, self._max_sockets // (root.max_conn_per_host + 1)), 1)

    def _has_had_its_turn(self, lease: Lease, now: float, crowded: bool) -> bool:
        if lease.pace.next_start > now + LONG_WAIT:
            return True
        if not (lease.waiting or lease.requests) and lease.drained:
            return now > lease.last_busy + (0 if crowded else LINGER)
        return crowded and now > lease.since + self._lease_seconds

    def _exchanged(self, wants: list[Want], suspect: int | None, delivered: bool, reply: Any, now: float) -> None:
        self._timetable.last = now
        self._lineup.clear(suspect)
        self._packer.spare_id = self._packer.spare_id or reply["dictionary_id"]
        claims = reply["claims"] or {}
        for host_id, wanted, _ in wants:
            lease, claimed = self._leases[host_id], claims.get(str(host_id))
            if not (wanted or claimed):
                if not lease.waiting:
                    self._lineup.add(lease)
                continue
            lease.drained = not claimed or claimed["drained"]
            if claimed and claimed["cookies"]:
                lease.client.adopt_cookies(claimed["cookies"])
            if claimed and claimed["urls"]:
                lease.steering.learned = claimed["ignored"]
                lease.take([Claim(*fields) for fields in claimed["urls"]])
                lease.last_busy = now
            if lease.retiring:
                lease.retire()
            self._lineup.add(lease)
        for host in reply["hosts"] or ():
            self._leases[host["id"]] = self._lease(host, now)
            self._timetable.recheck(now + max(host["work_in"], 0))

        staying = [lease for lease in self._leases.values() if not lease.retiring]
        for lease in staying[reply["share"] :]:
            lease.retire()
            self._timetable.at_once()
        if reply["throttled"]:
            self._timetable.by(now + FLUSH_SECONDS)
        self.follow(reply["epoch"])

        self._asked_in_lull, self._busy_at = False, now
        if self.mode.single_action and not (
            delivered or reply["throttled"] or reply["hosts"] or self._timetable.is_planned
        ):
            idle = all(lease.drained and not (lease.waiting or lease.requests) for lease in self._leases.values())
            self.over = self.over or idle
        elif self.mode.single_action:
            self._timetable.by(now + FLUSH_SECONDS)


def _raise_file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
