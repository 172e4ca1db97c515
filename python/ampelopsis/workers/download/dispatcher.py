"""The way of one request: wait for the host's turn, fetch, judge once, add to the batch."""

from functools import partial
from time import monotonic

from ampelopsis.db.records import HostAccess
from ampelopsis.model import Claim
from ampelopsis.policy import outcomes
from ampelopsis.policy.outcomes import Outcome, Response
from ampelopsis.web.urls import host_of, without_port
from ampelopsis.workers.download import origin_robots
from ampelopsis.workers.download.curl.transfer import TransferRequest
from ampelopsis.workers.download.exchange_timer import ExchangeTimer
from ampelopsis.workers.download.fetchers import Fetcher, Loop, PageRequest
from ampelopsis.workers.download.host_clients import HostClients
from ampelopsis.workers.download.host_lease import HostLease
from ampelopsis.workers.download.host_schedule import HostSchedule
from ampelopsis.workers.download.inline_parser import InlineParser
from ampelopsis.workers.download.origin_robots import OriginRobots

# A URL that was claimed when this many workers died is requested alone.
SUSPECT_STRIKES = 2


class _Slot:
    """One request's hold on its host: it counts against the connection limit, and moves the clock when it leaves."""

    __slots__ = ("_lease", "_schedule", "_unsent", "on_sent")

    def __init__(self, lease: HostLease, schedule: HostSchedule, now: float) -> None:
        self._lease, self._schedule = lease, schedule
        lease.requests += 1
        lease.pace.sent(now)
        lease.unsent = self._unsent = lease.pace.delay > 0
        self.on_sent = self._sent if self._unsent else None

    def _sent(self, now: float) -> None:
        self._lease.pace.sent(now)
        self._wake()

    def _wake(self) -> None:
        if self._unsent:
            self._lease.unsent = self._unsent = False
        self._schedule.add(self._lease)

    def free(self, now: float) -> None:
        self._lease.requests -= 1
        self._lease.last_busy, self.on_sent = now, None
        self._wake()


class Dispatcher:
    """Starts each request when its host allows, and takes the response to the result batch."""

    def __init__(self, loop: Loop, fetcher: Fetcher, timer: ExchangeTimer, inline: InlineParser | None) -> None:
        self._loop, self._fetcher, self._timer, self._inline = loop, fetcher, timer, inline
        self._renders = fetcher.stage == "drive"
        self.schedule = HostSchedule()
        # When a request last ended.
        self.busy_at = monotonic()

    def start_requests(self, now: float) -> None:
        schedule, has_room = self.schedule, self._fetcher.has_room
        while schedule.ready and has_room():
            self._advance(schedule.pop(), now)

    def _advance(self, lease: HostLease, now: float) -> None:
        """Starts the lease's next request if it may. Whatever ends its wait makes it ready again."""
        upcoming = lease.next_claim(now)
        if lease.changed or not upcoming:
            self._timer.plan_for(lease, now)
        if not upcoming or lease.unsent or lease.requests >= lease.settings.max_conn_per_host:
            return
        claim, origin = upcoming
        if origin.fetching:
            return
        if (start := lease.pace.next_start) > now:
            self.schedule.add_at(lease, start)
        elif now >= origin.expires:
            self._request_robots(lease, origin, claim, now)
        elif lease.settings.render == "always" and claim.role == "page" and not self._renders:
            lease.needs_browser = True
            lease.retire()
            self._timer.soon()
        elif claim.strikes >= SUSPECT_STRIKES and claim.id != self.schedule.cleared:
            if self.schedule.add_suspect(lease, claim.id):
                self._timer.at_once()
        else:
            lease.active[claim.id] = lease.waiting.popleft()
            self._request_page(lease, claim, now)
            self.schedule.add(lease)

    def _request_page(self, lease: HostLease, claim: Claim, now: float) -> None:
        slot, clients = _Slot(lease, self.schedule, now), lease.clients
        transfer = TransferRequest(
            claim.url,
            partial(outcomes.body_limit, lease.settings, claim),
            slot.on_sent,
            _unheard,
            lease.conditions(claim),
        )
        client = clients.for_url(claim.url)
        request = PageRequest(claim, client, transfer, https_only=clients.https_only and client is clients.main)
        transfer.on_response = partial(self._judge, lease, slot, request)
        self._fetcher.fetch(request)

    def _judge(self, lease: HostLease, slot: _Slot, request: PageRequest, response: Response) -> None:
        request.transfer.on_response = _unheard  # Or the two would keep each other, and the body, alive.
        outcome = outcomes.judge(lease.settings, request.claim, response)
        if lease.settings.render == "never":
            self._record(lease, slot, request.claim, response, outcome)
        elif not outcomes.needs_browser(lease.settings, outcome):
            self._record(lease, slot, request.claim, response, outcome._replace(rendered=False))
        elif self._renders:
            self._fetcher.render(
                request, response, outcome, partial(self._record, lease, slot, request.claim, response)
            )
        else:
            self._end(slot)
            lease.leave_to_browser(request.claim, response)

    def _record(self, lease: HostLease, slot: _Slot, claim: Claim, response: Response, outcome: Outcome) -> None:
        self._end(slot)
        result = lease.answered(claim, response, outcome, for_parsers=self._inline is None)
        if self._inline and outcome.body is not None and not result.unchanged:
            self._inline.add(claim, result, outcome.body, response.links)

    def _end(self, slot: _Slot) -> None:
        self.busy_at = monotonic()
        slot.free(self.busy_at)

    def _request_robots(self, lease: HostLease, origin: OriginRobots, claim: Claim, now: float) -> None:
        url, clients = origin.next_url, lease.clients
        if (host := host_of(url)) != lease.name:  # It redirects to another host.
            access = self._loop.host_access(host)
            if lease.access.trusted and without_port(host) == without_port(lease.name):
                access = HostAccess(True, access.seeded_over_http)
            clients = HostClients(self._loop.rules.for_requests(host, None), host, access)
        slot, client = _Slot(lease, self.schedule, now), clients.for_url(url)

        def answered(response: Response) -> None:
            self._end(slot)
            lease.robots_answered(origin, claim, response)
            if clients is not lease.clients:
                clients.close()

        origin.fetching = True
        if client.refusal:
            answered(Response(now, now, now, error=client.refusal, may_pass=False))
        else:
            self._loop.multi.start(client, TransferRequest(url, origin_robots.body_limit, slot.on_sent, answered))


def _unheard(response: Response) -> None:
    """Stands in for a request's callback before it is made, and after it has been answered."""
