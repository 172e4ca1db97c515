"""The fetcher of the drive stage: curl fetches each page, and Chromium runs those that need it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from time import monotonic

from ampelopsis.config.settings import Settings
from ampelopsis.model import Claim, Verdict
from ampelopsis.policy import outcomes
from ampelopsis.policy.outcomes import Outcome, Response
from ampelopsis.web import http
from ampelopsis.web.urls import host_of, scheme_of, without_port, without_post
from ampelopsis.workers.download.chromium.browser import Browser, program
from ampelopsis.workers.download.chromium.tab import RenderJob
from ampelopsis.workers.download.curl import cookies
from ampelopsis.workers.download.curl.client import Client, ca_file_of
from ampelopsis.workers.download.fetchers import Loop, PageRequest
from ampelopsis.workers.download.fetchers.curl import CurlFetcher
from ampelopsis.workers.download.login.errands import BrowserLanding


class BrowserFetcher(CurlFetcher):
    stage = "drive"
    takes_turns = True

    def __init__(self, loop: Loop) -> None:
        super().__init__(loop)
        program(loop.config.local)
        # A browser has one set of trusted roots, so each ca_file gets its own.
        self._browsers: dict[str | None, Browser] = {}
        self._max_tabs = loop.config.local.tabs
        self._tabs = 0
        # The user has named these too, in login_url.
        self._login_hosts: set[str] = set()

    def has_room(self) -> bool:
        return len(self.loop.multi.running) + self._tabs < self._max_tabs

    def max_hosts(self) -> int:
        return 2 * self._max_tabs

    def adjust(self, settings: Settings, host: str) -> Settings:
        # In the original ampelopsis, running drive.py is what asks for rendering.
        is_set = any("render" in named for named in self.loop.rules.sections.values())
        return settings if is_set else replace(settings, render="always")

    def release(self, client: Client) -> None:
        for browser in self._browsers.values():
            browser.release(client)

    def close(self) -> None:
        for browser in self._browsers.values():
            browser.close()

    def _browser_for(self, settings: Settings) -> Browser:
        if (ca_file := ca_file_of(settings)) not in self._browsers:
            self._browsers[ca_file] = Browser(self.loop.config.local, self._may_be_private, ca_file)
        return self._browsers[ca_file]

    def render(
        self, request: PageRequest, response: Response, outcome: Outcome, done: Callable[[Outcome], None]
    ) -> None:
        client = request.client
        job = RenderJob(
            url=without_post(request.claim.url),
            status=response.status or 200,
            headers=response.headers,
            body=outcome.body or b"",
            settings=client.settings,
            cookies=cookies.for_page(
                client.cookie_lines(), without_port(host_of(request.claim.url)), request.https_only
            ),
            https_only=request.https_only,
        )

        def rendered(got: bytes | Verdict) -> None:
            done(_outcome(request, response, outcome, job, got)._replace(rendered=True))

        self._run_in_tab(client, job, rendered)

    def sign_in(
        self,
        client: Client,
        login: Settings,
        host: str,
        https_only: bool,
        done: Callable[[BrowserLanding | Verdict], None],
    ) -> None:
        assert login.login_url
        self._login_hosts.add(host_of(login.login_url))
        home = f"{'https' if https_only else scheme_of(login.login_url)}://{host}/"
        jar = cookies.for_page(client.cookie_lines(), without_port(host), https_only)
        job = RenderJob(home, 200, {}, b"", login, jar, https_only, signs_in=True)

        def landed(got: bytes | Verdict) -> None:
            got = job.lack or got
            if isinstance(got, bytes):
                client.load_cookies(job.cookies)
            done(got if isinstance(got, Verdict) else BrowserLanding(job.landed_at, got, job.submitted, job.barred))

        self._run_in_tab(client, job, landed)

    def _run_in_tab(self, client: Client, job: RenderJob, done: Callable[[bytes | Verdict], None]) -> None:
        """Holds a tab until the job ends, and then calls `done` on the loop's thread."""

        def ended(got: bytes | Verdict | Exception) -> None:
            if isinstance(got, Exception):
                raise got
            self._tabs -= 1
            done(got)

        self._tabs += 1
        self._browser_for(client.settings).render(client, job, lambda got: self.loop.calls.post(lambda: ended(got)))

    async def _may_be_private(self, host: str) -> bool:
        """Runs on the browser's thread, and asks on the loop's."""
        if host in self._login_hosts:
            return True
        loop, answer = self.loop, Future[bool]()
        answer.set_running_or_notify_cancel()
        loop.calls.post(
            lambda: answer.set_result(loop.rules.for_host(host).allow_private or loop.host_access(host).trusted)
        )
        return await asyncio.wrap_future(answer)


def _outcome(
    request: PageRequest, response: Response, fetched: Outcome, job: RenderJob, got: bytes | Verdict
) -> Outcome:
    """What the browser made of a page that was fetched well."""
    if isinstance(got, Verdict):
        return outcomes.failure(fetched.role, got, may_pass=True)
    if len(got) > job.settings.max_body_size:
        return outcomes.failure(fetched.role, http.too_large(job.settings.max_body_size), may_pass=False)
    request.client.load_cookies(job.cookies)
    response.unauthorized = job.unauthorized
    # A wait counts from the response, and the site asked for this one later.
    wait = job.retry_after and job.retry_after + monotonic() - response.finished
    if unfinished := _unfinished(job, request.claim):
        response.status = None
        return outcomes.failure(fetched.role, unfinished, may_pass=True)._replace(retry_after=wait)
    if blocked := outcomes.challenge(job.status, job.headers, got):
        return Outcome(fetched.role, blocked, trouble=1.0, retry_after=wait)
    return fetched._replace(body=got, retry_after=wait)


def _unfinished(job: RenderJob, claim: Claim) -> Verdict | None:
    """Why a DOM is not to be stored. At the last try, a poor one is better than none, but not than an earlier one."""
    may_retry = claim.tries < job.settings.max_retries
    if job.reloaded and may_retry and not claim.tries:
        return Verdict("bad_response", "it reloaded itself, as pages do once they have set a cookie")
    return job.lack if may_retry or claim.stored_copy else None
