"""An IP address is a second clock: the hosts that share one take turns at its address_rate.

The database divides each address's rate among the downloaders that hold hosts there (sql/routines/72_addresses.sql).
Each downloader then paces its own share in memory, as it does a host.
"""

import heapq
from itertools import count
from math import inf
from time import monotonic

from ampelopsis.db.records.fetching import AddressAsk
from ampelopsis.workers.download.host_lease import HostLease

# Requests reach a server less evenly than they leave, so the clock runs this much slower than address_rate.
MARGIN = 1.1
# A share is asked for with this much to spare, so that it does not slow hosts whose own delays keep the limit.
SLACK = 1.5
# With this many hosts in line, a newly leased one is given back, so that one address cannot fill a downloader.
MAX_IN_LINE = 32
# A share is kept for this long after its last host, so that the next user's requests do not crowd on to ours.
KEEP_SECONDS = 1.0
ASK_AGAIN_SECONDS = 0.2


class _Address:
    def __init__(self, name: str) -> None:
        self.name = name
        self.leases: set[HostLease] = set()
        self.line: dict[HostLease, None] = {}
        self.is_timed = False
        # Requests a second: this downloader's share, what the database last heard that it used, and the whole.
        self.granted = self.reported = self.budget = 0.0
        self.is_short = False
        self.last_start = -inf
        self.ask_at = 0.0
        # The time until which hosts that were given back have been told to wait.
        self.deferred_until = 0.0

    @property
    def next_start(self) -> float:
        return self.last_start + 1 / self.granted if self.granted else inf

    def wanted(self) -> float:
        rates = [(lease.settings.address_rate / MARGIN, 1 / lease.settings.delay) for lease in self.leases]
        self.budget = max(map(max, rates), default=0.0)
        return min(SLACK * sum(own for _, own in rates), self.budget)


class AddressLimits:
    """The addresses of one downloader's hosts."""

    def __init__(self) -> None:
        self._addresses: dict[str, _Address] = {}
        # Those of which the database has yet to hear something, or to give all that they want.
        self._unsettled: set[_Address] = set()
        self._timers: list[tuple[float, int, _Address]] = []
        self._order = count()

    def join(self, lease: HostLease, name: str) -> None:
        lease.address = name
        address = self._addresses.get(name) or self._addresses.setdefault(name, _Address(name))
        address.leases.add(lease)
        self._unsettle(address, 0.0)

    def leave(self, lease: HostLease, now: float) -> None:
        if lease.address:
            address = self._addresses[lease.address]
            address.leases.discard(lease)
            address.line.pop(lease, None)
            self._unsettle(address, now + KEEP_SECONDS)

    def _unsettle(self, address: _Address, ask_at: float) -> None:
        is_earlier = address in self._unsettled and address.leases and address.ask_at < ask_at
        address.ask_at = address.ask_at if is_earlier else ask_at
        self._unsettled.add(address)

    def admit(self, lease: HostLease, has_turn: bool) -> bool:
        """Whether the host may start a request now. If not, `next_in_turn` returns it later, or it is given back."""
        assert lease.address
        address, now = self._addresses[lease.address], monotonic()
        if now >= address.next_start and (has_turn or not address.line):
            address.last_start = now
            if not has_turn:
                lease.note_address_wait(False)
            return True
        lease.note_address_wait(len(address.leases) > 1 or address.is_short)
        if len(address.line) >= MAX_IN_LINE and not lease.has_requested and lease not in address.line:
            # A host takes two requests at least, so the line cannot run dry before these come back.
            gap = MARGIN / lease.settings.address_rate
            address.deferred_until = max(address.deferred_until, now + MAX_IN_LINE * gap / 2) + 2 * gap
            lease.defer(address.deferred_until)
        else:
            address.line[lease] = None
            self._set_timer(address)
        return False

    def _set_timer(self, address: _Address) -> None:
        if address.line and address.granted and not address.is_timed:
            address.is_timed = True
            heapq.heappush(self._timers, (address.next_start, next(self._order), address))

    @property
    def next_timer(self) -> float:
        return self._timers[0][0] if self._timers else inf

    def next_in_turn(self, now: float) -> HostLease | None:
        """Takes out of line a host whose address is free again."""
        while self._timers and self._timers[0][0] <= now:
            address = self._timers[0][2]
            if address.line and address.next_start <= now:
                del address.line[lease := next(iter(address.line))]
                return lease
            heapq.heappop(self._timers)
            address.is_timed = False
            self._set_timer(address)
        return None

    def asks(self, now: float) -> list[AddressAsk]:
        """What the next exchange is to tell the database. Wanting nothing gives a share back."""
        asks = []
        for address in [each for each in self._unsettled if each.ask_at <= now]:
            self._unsettled.remove(address)
            address.reported = address.granted
            asks.append(AddressAsk(address.name, address.wanted(), address.granted, address.budget))
            if not address.leases:
                del self._addresses[address.name]
        return asks

    def answered(self, asks: list[AddressAsk], grants: dict[str, float], contested: list[str], now: float) -> None:
        """Takes up new shares. `contested` are the addresses at which another downloader lacks its own."""
        for ask in asks:
            if ask.wanted and (address := self._addresses.get(ask.address)):
                address.granted = grants[ask.address]
                address.is_short = address.granted < 0.999 * ask.wanted
                if address.granted < address.reported:  # Another downloader waits to hear that.
                    self._unsettle(address, now)
                elif address.is_short:
                    self._unsettle(address, now + ASK_AGAIN_SECONDS)
                self._set_timer(address)
        for name in contested:
            if (address := self._addresses.get(name)) and address.leases:
                self._unsettle(address, now + ASK_AGAIN_SECONDS)
