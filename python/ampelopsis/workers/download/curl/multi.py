"""Many requests at once, through one libcurl multi handle that poll(2) drives."""

import select
from collections.abc import Iterable
from contextlib import suppress
from time import monotonic

import pycurl

from ampelopsis.policy.outcomes import Response
from ampelopsis.workers.download.curl.client import Client
from ampelopsis.workers.download.curl.transfer import Transfer, TransferRequest
from ampelopsis.workers.download.curl.unmarked_ends import UnmarkedEnds

# A request is stalled once it is this old, for as long as it has brought less than this.
STALL_SECONDS = 0.25
STALL_BYTES = 65536
RECOUNT_SECONDS = 0.05
MAX_BYTES_IN_FLIGHT = 100_000_000
_POLL = {
    pycurl.POLL_IN: select.POLLIN,
    pycurl.POLL_OUT: select.POLLOUT,
    pycurl.POLL_INOUT: select.POLLIN | select.POLLOUT,
}


class Multi:
    def __init__(self, watched: Iterable[int]) -> None:
        """`wait` also ends when one of the `watched` file descriptors is readable."""
        self._poll = select.poll()
        self._watched = set(watched)
        for fd in self._watched:
            self._poll.register(fd, select.POLLIN)
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.setopt(pycurl.M_MAXCONNECTS, 100_000)
        self._unmarked_ends = UnmarkedEnds()
        self.running: dict[pycurl.Curl, tuple[Client | None, Transfer]] = {}
        self._stalled: set[Transfer] = set()
        self._counted_at = 0.0

    def _watch(self, what: int, fd: int, *_: object) -> None:
        if what in _POLL:
            self._poll.register(fd, _POLL[what])
        else:
            with suppress(KeyError):
                self._poll.unregister(fd)

    def start(self, client: Client, request: TransferRequest) -> None:
        self.add(client.take_transfer(), request, client)

    def add(self, transfer: Transfer, request: TransferRequest, client: Client | None = None) -> None:
        """Starts a request on a transfer, which goes back to its client, if it has one, when that ends."""
        transfer.begin(request)
        self.running[transfer.handle] = client, transfer
        self._multi.add_handle(transfer.handle)

    def stalled(self) -> int:
        """How many requests are only waiting for their server, and so cost a socket and little else."""
        if (now := monotonic()) > self._counted_at + RECOUNT_SECONDS:
            transfers = [transfer for _, transfer in self.running.values()]
            # Those that were stalled may all have come to life, and their bodies are in memory.
            has_memory = sum(each.received for each in transfers) < MAX_BYTES_IN_FLIGHT
            old = (each for each in transfers if each.response.started < now - STALL_SECONDS)
            self._stalled = {each for each in old if has_memory and each.received < STALL_BYTES}
            self._counted_at = now
        return len(self._stalled)

    def wait(self, seconds: float) -> list[int]:
        """Reports the requests that end within that time, and returns the watched descriptors that are readable."""
        multi = self._multi
        readable = []
        curl_ms = multi.timeout()
        running = len(self.running)
        if curl_ms == 0:
            _, running = multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        for fd, events in self._poll.poll(seconds * 1000 if curl_ms < 0 else min(seconds * 1000, curl_ms)):
            if fd in self._watched:
                readable.append(fd)
            else:
                mask = pycurl.CSELECT_OUT if events & select.POLLOUT else 0
                _, running = multi.socket_action(fd, mask | (pycurl.CSELECT_IN if events & ~select.POLLOUT else 0))
        if running == len(self.running):
            return readable
        _, succeeded, failed = multi.info_read()
        ended = [self._end(handle, 0, "") for handle in succeeded]
        for each in ended + [self._end(*failure) for failure in failed]:
            self._report(*each)
        return readable

    def _report(self, client: Client | None, request: TransferRequest, response: Response) -> None:
        if response.unconfirmed:
            self._unmarked_ends.compare(request.url, response)
        if client and response.lacks_issuer and request.may_repair_chain:
            from ampelopsis.workers.download.curl.chain_repair import ChainRepair  # Its libraries are large.

            ChainRepair(self.start, client, request, response).begin()
        else:
            request.on_response(response)

    def _end(self, handle: pycurl.Curl, code: int, message: str) -> tuple[Client | None, TransferRequest, Response]:
        self._multi.remove_handle(handle)
        client, transfer = self.running.pop(handle)
        self._stalled.discard(transfer)
        if client:
            client.idle.append(transfer)
        return client, transfer.request, transfer.end(code, message)

    def abort(self) -> None:
        """Drops every request, and reports none."""
        for handle in list(self.running):
            self._end(handle, pycurl.E_ABORTED_BY_CALLBACK, "")

    def close(self) -> None:
        self.abort()
        self._multi.close()
