"""The way of one request: wait for the host's turn, fetch, judge once, add to the batch."""

from functools import partial
from math import inf
from time import monotonic

from ampelopsis.db.records.fetching import HostAccess
from ampelopsis.model import Claim
from ampelopsis.policy import outcomes
from ampelopsis.policy.outcomes import Outcome, Response
from ampelopsis.web import posts
from ampelopsis.web.urls import address_of, host_of, without_port
from ampelopsis.workers.download import origin_robots
from ampelopsis.workers.download.address_limits import AddressLimits
from ampelopsis.workers.download.curl.lookup import look_up
from ampelopsis.workers.download.curl.multi import RECOUNT_SECONDS
from ampelopsis.workers.download.curl.transfer import TransferRequest
from ampelopsis.workers.download.exchange_timer import ExchangeTimer
from ampelopsis.workers.download.fetchers import Fetcher, Loop, PageRequest
from ampelopsis.workers.download.host_clients import HostClients
from ampelopsis.workers.download.host_lease import SUSPECT_STRIKES, HostLease
from ampelopsis.workers.download.host_schedule import HostSchedule
from ampelopsis.workers.download.inline_parser import InlineParser
from ampelopsis.workers.download.origin_robots import OriginRobots

# Of a strict max_num_conn, hosts that have yet to answer may hold this share.
UNPROVEN_SHARE = 0.75


class _Slot:
    """One request's hold on its host: it counts against the connection limit, and moves the clock when it leaves."""

    __slots__ = ("_lease", "_schedule", "_unsent", "is_unproven", "on_sent")

    def __init__(self, lease: HostLease, schedule: HostSchedule, now: float) -> None:
        self._lease, self._schedule = lease, schedule
        lease.requests += 1
        lease.has_requested, self.is_unproven = True, not lease.is_responsive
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

    def free(self, now: float, was_answered: bool) -> None:
        self._lease.is_responsive = was_answered
        self._lease.requests -= 1
        self._lease.last_busy, self.on_sent = now, None
        self._wake()


class Dispatcher:
    """Starts each request when its host allows, and takes the response to the result batch."""

    def __init__(self, loop: Loop, fetcher: Fetcher, timer: ExchangeTimer, inline: InlineParser | None) -> None:
        self._loop, self._fetcher, self._timer, self._inline = loop, fetcher, timer, inline
        self._renders = fetcher.stage == "drive"
        self.schedule = HostSchedule()
        self.addresses = AddressLimits()
        # For each host whose address is not known: True while it is looked up, and False once that has failed.
        self._lookups: dict[HostLease, bool] = {}
        # Requests to hosts that have yet to answer, and the hosts that wait for one of those to end.
        self._unproven = 0
        self._parked: dict[HostLease, None] = {}
        # When a request last ended.
        self.busy_at = monotonic()

    def add(self, lease: HostLease) -> None:
        """Is told of a new lease."""
        if _has_address_rate(lease) and (address := address_of(lease.name)):
            self.addresses.join(lease, str(address))

    def remove(self, lease: HostLease, now: float) -> None:
        self.addresses.leave(lease, now)
        self._lookups.pop(lease, None)

    def start_requests(self, now: float) -> float:
        """Starts all that may start, and returns when more may."""
        schedule, has_room = self.schedule, self._fetcher.has_room
        schedule.wake_due(now)
        while has_room():
            if lease := self.addresses.next_in_turn(now):
                self._advance(lease, now, has_turn=True)
            elif schedule.ready:
                self._advance(schedule.pop(), now, has_turn=False)
            else:
                return min(schedule.next_timer, self.addresses.next_timer)
        return now + RECOUNT_SECONDS

    @property
    def is_waiting(self) -> bool:
        """Whether some request waits for its time."""
        return min(self.schedule.next_timer, self.addresses.next_timer) < inf

    def _advance(self, lease: HostLease, now: float, has_turn: bool) -> None:
        """Starts the lease's next request if it may. Whatever ends its wait makes it ready again."""
        upcoming = lease.next_claim(now)
        if lease.changed or not upcoming:
            self._timer.plan_for(lease, now)
        if lease.session and lease.session.errand:
            self._advance_errand(lease, now, has_turn)
            return
        if not upcoming or lease.unsent or lease.requests >= lease.settings.max_conn_per_host:
            return
        claim, origin = upcoming
        if claim.unscored:
            if self._is_cleared(lease, claim):
                lease.score_next()
                self.schedule.add(lease)
        elif origin.fetching:
            return
        elif (start := lease.pace.next_start) > now:
            self.schedule.add_at(lease, start)
        elif now >= origin.expires:
            if self._may_start(lease, claim.url, has_turn):
                self._request_robots(lease, origin, claim, now)
        elif lease.settings.render != "never" and not self._renders and _is_for_driver(lease, claim):
            lease.needs_browser = True
            lease.retire()
            self._timer.soon()
        elif lease.session and not lease.session.admits(claim, lease.active):
            if lease.has_errand:
                self.schedule.add(lease)
        elif self._is_cleared(lease, claim) and self._may_start(lease, claim.url, has_turn):
            lease.active[claim.id] = lease.waiting.popleft()
            self._request_page(lease, claim, now)
            self.schedule.add(lease)

    def _advance_errand(self, lease: HostLease, now: float, has_turn: bool) -> None:
        """Takes the next step of the session's errand, once no other request is under way and the host allows."""
        from ampelopsis.workers.download.login.errands import Pause
        from ampelopsis.workers.download.login.runner import start_step

        session = lease.session
        assert session
        if lease.requests:
            return
        step = session.next_step()
        if step is None:
            lease.changed, lease.last_busy = True, now
            if session.needs_browser:
                lease.needs_browser = True
                lease.retire()
            self._timer.soon()
            self.schedule.add(lease)
        elif isinstance(step, Pause):
            session.step_ended(None)
            lease.pace.hold(now + step.seconds)
            self.schedule.add_at(lease, lease.pace.next_start)
        elif (start := lease.pace.next_start) > now:
            self.schedule.add_at(lease, start)
        elif self._may_start(lease, f"http://{lease.name}/", has_turn):
            slot = self._begin(lease, now)

            def done(response: Response, reply: object) -> None:
                self._end(slot, response)
                lease.errand_answered(response)
                session.step_ended(reply)

            start_step(self._fetcher, lease, step, slot.on_sent, done)

    def _is_cleared(self, lease: HostLease, claim: Claim) -> bool:
        """A suspect must wait until the database knows that it is the one being worked on."""
        if claim.strikes < SUSPECT_STRIKES or claim.id == self.schedule.cleared:
            return True
        if self.schedule.add_suspect(lease, claim.id):
            self._timer.at_once()
        return False

    def _may_start(self, lease: HostLease, url: str, has_turn: bool) -> bool:
        """Whether the limits that a host shares with others allow a request: on connections, and on its address."""
        if not lease.is_responsive:
            rules = self._loop.rules
            if self._unproven >= UNPROVEN_SHARE * (rules.root.max_num_conn + rules.max_stalled):
                self._parked[lease] = None
                return False
        if lease.address:
            return self.addresses.admit(lease, has_turn)
        # Behind a proxy it is the proxy that resolves names.
        if not _has_address_rate(lease) or lease.settings.proxy_url:
            return True
        if lease not in self._lookups:
            self._lookups[lease] = True
            look_up(self._loop.multi, lease.settings, url, partial(self._looked_up, lease))
        elif not self._lookups[lease]:  # The request will fail in the same way, and say how.
            del self._lookups[lease]
            return True
        return False

    def _looked_up(self, lease: HostLease, address: str | None) -> None:
        if lease not in self._lookups:
            return
        if address:
            del self._lookups[lease]
            self.addresses.join(lease, address)
            self._timer.soon()
        else:
            self._lookups[lease] = False
        self.schedule.add(lease)

    def _begin(self, lease: HostLease, now: float) -> _Slot:
        slot = _Slot(lease, self.schedule, now)
        self._unproven += slot.is_unproven
        return slot

    def _request_page(self, lease: HostLease, claim: Claim, now: float) -> None:
        slot, clients = self._begin(lease, now), lease.clients
        transfer = TransferRequest(
            claim.url,
            partial(outcomes.body_limit, lease.settings, claim),
            slot.on_sent,
            _unheard,
            lease.conditions(claim),
            post=posts.from_text(claim.post) if claim.post else None,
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
        elif not outcomes.needs_browser(lease.settings, request.claim.url, outcome):
            self._record(lease, slot, request.claim, response, outcome._replace(rendered=False))
        elif self._renders:
            self._fetcher.render(
                request, response, outcome, partial(self._record, lease, slot, request.claim, response)
            )
        else:
            self._end(slot, response)
            lease.leave_to_browser(request.claim, response)

    def _record(self, lease: HostLease, slot: _Slot, claim: Claim, response: Response, outcome: Outcome) -> None:
        self._end(slot, response)
        if lease.session:
            is_first = not lease.has_errand
            if (reviewed := lease.session.review(claim, response, outcome)) is None:
                lease.put_back(claim, response, is_first)
                return
            outcome = reviewed
        result = lease.answered(claim, response, outcome)
        if self._inline and outcome.body is not None and not result.unchanged:
            self._inline.add(claim, outcome.body, response.links)

    def _end(self, slot: _Slot, response: Response) -> None:
        self.busy_at = monotonic()
        slot.free(self.busy_at, was_answered=response.status is not None)
        if slot.is_unproven:
            self._unproven -= 1
            self.schedule.ready |= self._parked
            self._parked.clear()

    def _request_robots(self, lease: HostLease, origin: OriginRobots, claim: Claim, now: float) -> None:
        url, clients = origin.next_url, lease.clients
        if (host := host_of(url)) != lease.name:  # It redirects to another host.
            access = self._loop.host_access(host)
            if lease.access.trusted and without_port(host) == without_port(lease.name):
                access = HostAccess(True, access.seeded_over_http)
            clients = HostClients(self._loop.rules.for_requests(host, None), host, access)
        slot, client = self._begin(lease, now), clients.for_url(url)

        def answered(response: Response) -> None:
            self._end(slot, response)
            lease.robots_answered(origin, claim, response)
            if clients is not lease.clients:
                clients.close()

        origin.fetching = True
        if client.refusal:
            answered(Response(now, now, now, error=client.refusal, may_pass=False))
        else:
            self._fetcher.fetch_robots(client, TransferRequest(url, origin_robots.body_limit, slot.on_sent, answered))


def _is_for_driver(lease: HostLease, claim: Claim) -> bool:
    """A driver repeats the request for a page that turns out to be a shell, which it must not do with a POST."""
    return claim.role == "page" and (lease.settings.render == "always" or bool(claim.post))


def _has_address_rate(lease: HostLease) -> bool:
    """An address's rate is never below what one host's delay allows, so with no delay there is none."""
    return lease.settings.address_rate > 0 and lease.settings.delay > 0


def _unheard(response: Response) -> None:
    """Stands in for a request's callback before it is made, and after it has been answered."""
