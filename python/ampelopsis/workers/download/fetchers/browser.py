"""The drive stage: a downloader with a browser. It takes over the hosts on which a page needs one."""

import asyncio
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

from ampelopsis.config import Config
from ampelopsis.db.session import Session
from ampelopsis.model import Claim, Verdict
from ampelopsis.policy.outcomes import Response
from ampelopsis.web import http
from ampelopsis.workers.download.chromium.browser import Browser
from ampelopsis.workers.download.chromium.tab import Job
from ampelopsis.workers.download.downloader import Downloader
from ampelopsis.workers.download.host_lease import Lease
from ampelopsis.workers.worker import Mode, StopFlag

# While another driver has no host, each is kept for this long, and then left alone for the other to take.
TURN_SECONDS = 2.0
PASS_SECONDS = 0.3


def _unfinished(job: Job, claim: Claim) -> Verdict | None:
    """Why a DOM is not to be stored. At the last try, a poor one is better than none, but not than an earlier one."""
    may_retry = claim.tries < job.settings.max_retries
    if job.reloaded and may_retry and not claim.tries:
        return Verdict("bad_response", "it reloaded itself, as pages do once they have set a cookie")
    return job.lack if may_retry or claim.known else None


class Driver(Downloader):
    stage = "drive"
    has_browser = True

    def __init__(self, session: Session, config: Config, mode: Mode, stop: StopFlag) -> None:
        super().__init__(session, config, mode, stop)
        self._browser = Browser(config.local, self._may_be_private)
        self._tabs = 0
        self._idle_rivals = 0
        self._passing_until = 0.0

    def work(self) -> None:
        try:
            super().work()
        finally:
            self._browser.close()

    async def _may_be_private(self, host: str) -> bool:
        answer: Future[bool] = Future()
        answer.set_running_or_notify_cancel()
        self.mailbox.post(lambda: answer.set_result(self.rules.for_host(host).allow_private or self._is_trusted(host)))
        return await asyncio.wrap_future(answer)

    def _lease(self, host: dict[str, Any], now: float) -> Lease:
        lease = super()._lease(host, now)
        # In the original ampelopsis, running drive.py is what asks for rendering.
        if not any("render" in named for named in self.rules.sections.values()):
            lease.settings = replace(lease.settings, render="always")
        return lease

    def _release(self, lease: Lease) -> None:
        super()._release(lease)
        self._browser.release(lease)
        if self._idle_rivals:
            self._passing_until = monotonic() + PASS_SECONDS

    def _has_room(self) -> bool:
        return len(self._transport.running) + self._tabs < self.config.local.tabs

    def _capacity(self) -> int:
        return min(super()._capacity(), 2 * self.config.local.tabs)

    def _vacancies(self, capacity: int, now: float) -> int:
        return len(self._leases) if now < self._passing_until else capacity

    def _has_had_its_turn(self, lease: Lease, now: float, crowded: bool) -> bool:
        return (self._idle_rivals > 0 and now > lease.since + TURN_SECONDS) or super()._has_had_its_turn(
            lease, now, crowded
        )

    def _exchanged(self, *arguments: Any) -> None:
        super()._exchanged(*arguments)
        self._idle_rivals = arguments[-2]["idle_rivals"]

    def _render(self, lease: Lease, claim: Claim, response: Response, body: bytes) -> None:
        self._tabs += 1
        job = Job(
            claim.url, response.status or 200, response.headers, body, lease.settings, lease.client.cookie_lines()
        )
        self._browser.render(
            lease, job, lambda got: self.mailbox.post(partial(self._rendered, lease, claim, response, job, got))
        )

    def _rendered(
        self, lease: Lease, claim: Claim, response: Response, job: Job, got: bytes | Verdict | Exception
    ) -> None:
        if isinstance(got, Exception):
            raise got
        self._tabs -= 1
        response.headers.pop("content-encoding", None)
        if isinstance(got, Verdict):
            response.error, response.may_pass = got, True
        elif len(got) > lease.settings.max_body_size:
            response.error, response.may_pass = http.too_large(lease.settings.max_body_size), False
        else:
            lease.client.load_cookies(job.cookies)
            lease.pace.hold(monotonic() + (job.retry_after or 0))
            if unfinished := _unfinished(job, claim):
                response.error, response.may_pass, response.status = unfinished, True, None
            else:
                response.raw = got
        response.rendered = True
        self._request_ended(lease, response)
        lease.last_busy = monotonic()
        lease.answered(claim, response)
