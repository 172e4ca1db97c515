"""Which of a downloader's hosts is looked at next."""

import heapq
from collections.abc import Container
from itertools import count
from math import inf

from ampelopsis.workers.download.host_lease import HostLease


class HostSchedule:
    """Leases that may be able to start a request: now, in turn; later, by time; or after the next exchange.

    The last wait is for suspects, URLs that were claimed when workers died. Only one is requested at a time,
    and only once the database knows which, so that the next death strikes it alone.
    """

    def __init__(self) -> None:
        self.ready: dict[HostLease, None] = {}
        self._timers: list[tuple[float, int, HostLease]] = []
        self._timed: set[HostLease] = set()
        self._order = count()
        self._suspect: int | None = None
        self.cleared: int | None = None
        self._behind_suspect: list[HostLease] = []

    def add(self, lease: HostLease) -> None:
        self.ready[lease] = None

    def pop(self) -> HostLease:
        lease = next(iter(self.ready))
        del self.ready[lease]
        return lease

    def add_at(self, lease: HostLease, when: float) -> None:
        if lease not in self._timed:
            self._timed.add(lease)
            heapq.heappush(self._timers, (when, next(self._order), lease))

    @property
    def next_timer(self) -> float:
        return self._timers[0][0] if self._timers else inf

    def wake_due(self, now: float) -> None:
        """Makes ready the leases whose time has come."""
        while self._timers and self._timers[0][0] <= now:
            lease = heapq.heappop(self._timers)[2]
            self._timed.discard(lease)
            self.add(lease)

    def add_suspect(self, lease: HostLease, url_id: int) -> bool:
        """True if it is now the one that the database must be told of."""
        self._behind_suspect.append(lease)
        if self._suspect is not None:
            return False
        self._suspect = url_id
        return True

    def suspect_among(self, held: Container[int]) -> int | None:
        if self._suspect is not None and self._suspect not in held:
            self._suspect = None
        return self._suspect

    def clear(self, suspect: int | None) -> None:
        """Lets this suspect be requested, now that the database knows of it."""
        self.cleared = suspect
        self.ready |= dict.fromkeys(self._behind_suspect)
        self._behind_suspect.clear()
