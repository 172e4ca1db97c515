"""When a downloader next exchanges with the database."""

import heapq
from math import inf

from ampelopsis.workers.download.host_lease import HostLease
from ampelopsis.workers.download.result_batch import ResultBatch

# Results are delivered when there are this many, when they are this old, or when a host runs dry.
FLUSH_RESULTS = 200
FLUSH_BYTES = 6_000_000
FLUSH_SECONDS = 0.05


class ExchangeTimer:
    """Keeps the time of the next exchange. Each reason for one can only bring it forward."""

    def __init__(self, leases: dict[int, HostLease], results: ResultBatch, now: float) -> None:
        self._leases, self._results = leases, results
        self.last = now
        self._planned = 0.0
        # When retries, and hosts leased ahead of time, fall due. These outlast an earlier exchange.
        self._rechecks: list[float] = []

    @property
    def next(self) -> float:
        return min(self._planned, self._rechecks[0]) if self._rechecks else self._planned

    @property
    def is_planned(self) -> bool:
        return self._planned < inf

    def by(self, when: float) -> None:
        """Plans an exchange no later than this."""
        self._planned = min(self._planned, when)

    def at_once(self) -> None:
        self._planned = 0.0

    def soon(self) -> None:
        """At once for one host. With many, some host is always dry, and batches must not shrink to nothing."""
        self.by(self.last + min(FLUSH_SECONDS, (len(self._leases) - 1) / 1000))

    def recheck(self, when: float) -> None:
        """Plans an exchange for this time, whatever comes before."""
        heapq.heappush(self._rechecks, when)

    def plan_for(self, lease: HostLease, now: float) -> None:
        """Plans an exchange for a lease that has news, or no URL left."""
        pressing = len(self._results.batch.results) >= FLUSH_RESULTS or self._results.bytes >= FLUSH_BYTES
        if not pressing and lease.runway(now) < FLUSH_SECONDS / 5:
            # More may be queued; or nothing is, and only this host's last results can lead to more.
            pressing = not lease.retiring and (not lease.drained or (lease.changed and not lease.requests))
        if pressing:
            self.soon()
        elif lease.changed or not lease.drained:
            self.by(now + FLUSH_SECONDS)

    def hinted(self, now: float) -> None:
        """Plans an exchange because a notification says that there is new work."""
        if self._planned > now:
            if not self._leases or any(lease.runway(now) < FLUSH_SECONDS for lease in self._leases.values()):
                self.soon()
            self.by(self.last + FLUSH_SECONDS)

    def started(self, now: float) -> None:
        self._planned = inf
        while self._rechecks and self._rechecks[0] <= now:
            heapq.heappop(self._rechecks)
