"""The hosts that one downloader holds: how many, and when each is given back."""

import resource
from contextlib import suppress

from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db.records.fetching import Holdings
from ampelopsis.workers.download.dispatcher import Dispatcher
from ampelopsis.workers.download.fetchers import Fetcher
from ampelopsis.workers.download.host_lease import HostLease

# A polite host is idle most of the time, so a downloader leases more hosts than it has connections.
HOSTS_PER_CONNECTION = 10
# A host is given back when it has been empty, or must now be left alone, for this long.
LINGER = 2.0
LONG_WAIT = 5.0
# When other hosts wait for its place, an empty one gets only the time that its last page's links need to come back.
CROWDED_LINGER = 0.5
# The robots.txt files of more than the first size may take the second in all. Hosts beyond that wait their turn.
BIG_ROBOTS = 20_000
MAX_ROBOTS_BYTES = 30_000_000
# Where workers take turns, a host is kept for this long, and then left alone for another to take.
TURN_SECONDS = 2.0
PASS_SECONDS = 0.3


class LeasePool:
    def __init__(
        self, leases: dict[int, HostLease], fetcher: Fetcher, dispatcher: Dispatcher, lease_seconds: float
    ) -> None:
        self._dispatcher = dispatcher
        self._leases, self._fetcher, self._lease_seconds = leases, fetcher, lease_seconds
        self._max_sockets = _raise_file_limit() - 64
        # Whether another worker of this stage has no host.
        self.has_idle_rival = False
        self._passing_until = self._deferred_until = 0.0

    def holdings(self, rules: Rulebook, now: float, leaving: bool) -> Holdings:
        """Gives back the hosts that have had their turn, and says what it holds and wants on the others."""
        capacity = 0 if leaving else self._capacity(rules)
        crowded, demand = len(self._leases) >= capacity, self._fetcher.demand()
        holds = Holdings(0, capacity, page_limit=rules.root.page_limit)
        self._shed_big_robots(now)
        for lease in list(self._leases.values()):
            if leaving or self._has_had_its_turn(lease, now, crowded):
                lease.retire()
            release = lease.retiring and (leaving or not (lease.requests or lease.has_errand))
            if release or lease.changed:
                holds.reports.append(lease.report(now, release))
            if lease.waiting or lease.active:
                holds.held_urls += [claim.id for claim in lease.waiting]
                holds.held_urls += lease.active
                holds.held_hosts += [lease.id] * (len(holds.held_urls) - len(holds.held_hosts))
            if release:
                self._release(lease, now)
            elif not lease.retiring:
                want = lease.want(now)
                if demand is not None:
                    want = want._replace(urls=max(min(want.urls, demand - len(lease.waiting)), 0))
                holds.wants.append(want)
        holds.leases = len(self._leases)
        # Room that stalled hosts made is not taken back by force.
        holds.capacity = holds.leases if now < self._passing_until else max(capacity, holds.leases)
        return holds

    def shrink_to(self, share: int) -> bool:
        """Retires the hosts beyond this worker's share. Returns whether there were any."""
        surplus = [lease for lease in self._leases.values() if not lease.retiring][share:]
        for lease in surplus:
            lease.retire()
        return bool(surplus)

    def _capacity(self, rules: Rulebook) -> int:
        root = rules.root
        most = HOSTS_PER_CONNECTION * root.max_num_conn
        most += min(self._fetcher.loop.multi.stalled(), rules.max_stalled, most)
        most = min(most, self._max_sockets // (root.max_conn_per_host + 1))
        return max(min(most, self._fetcher.max_hosts() or most), 1)

    def _shed_big_robots(self, now: float) -> None:
        held: set[str] = set()
        size = 0
        for lease in self._leases.values():
            if lease.robots_size <= BIG_ROBOTS or lease.retiring:
                continue
            texts = set(lease.robots_texts) - held
            if texts and size > MAX_ROBOTS_BYTES:
                self._deferred_until = max(self._deferred_until, now + 1) + 0.1
                lease.defer(self._deferred_until)
            else:
                held |= texts
                size += sum(map(len, texts))

    def _has_had_its_turn(self, lease: HostLease, now: float, crowded: bool) -> bool:
        # The next holder would know nothing of a doubt about the session, and would start over.
        if (session := lease.session) and (session.errand or (session.trial and (lease.waiting or lease.requests))):
            return False
        if lease.pace.next_start > now + LONG_WAIT and not (session and lease.requests):
            return True
        if self._fetcher.takes_turns and self.has_idle_rival and now > lease.since + TURN_SECONDS and not session:
            return True
        if not (lease.waiting or lease.requests) and lease.drained:
            return not lease.changed and now > lease.last_busy + (CROWDED_LINGER if crowded else LINGER)
        return crowded and now > lease.since + self._lease_seconds

    def _release(self, lease: HostLease, now: float) -> None:
        del self._leases[lease.id]
        self._dispatcher.remove(lease, now)
        for client in lease.clients.all():
            self._fetcher.release(client)
        lease.close()
        if self._fetcher.takes_turns and self.has_idle_rival:
            self._passing_until = now + PASS_SECONDS


def _raise_file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
