"""Chromium, on a thread of its own: a context for each host, and a tab for each page."""

import asyncio
import os
import shutil
import signal
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any

from playwright import async_api as playwright

from ampelopsis.config.settings import Settings
from ampelopsis.errors import UsageError
from ampelopsis.model import Verdict
from ampelopsis.workers.download.chromium import guard, proxies, trust
from ampelopsis.workers.download.chromium.gate import Gate
from ampelopsis.workers.download.chromium.login_tab import LoginTab
from ampelopsis.workers.download.chromium.tab import RenderJob, Tab
from ampelopsis.workers.download.curl import cookies

# Past render_timeout, how long a page has to give its DOM, or a tab to close.
GRACE = 5.0
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
_ARGUMENTS = ["--disable-quic", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp"]
_ARGUMENTS += ["--host-resolver-rules=MAP nowhere.invalid ~NOTFOUND"]


def program(settings: Settings) -> str:
    if not (settings.drive_headless or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise UsageError("drive_headless is false, and there is no display to show the browser on. Set it to true.")
    if found := next(filter(None, map(shutil.which, [settings.browser] if settings.browser else _PROGRAMS)), None):
        return found
    lack = f"browser = {settings.browser} is not a program" if settings.browser else "none is on PATH"
    raise UsageError(
        f"Rendering needs Chromium or Chrome, and {lack}. "
        "Install one (apt-get install chromium), or set browser to its path."
    )


class Browser:
    """It starts with the first page, and again after a crash."""

    def __init__(self, settings: Settings, may_be_private: guard.MayBePrivate, ca_file: str | None) -> None:
        self._program, self._headless = program(settings), settings.drive_headless
        self._may_be_private, self._connect_timeout = may_be_private, settings.connect_timeout
        self._ca_file = ca_file
        self._profile: TemporaryDirectory[str] | None = None
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda *_: None)  # Calls that a closed tab left unanswered.
        self._starting = asyncio.Lock()
        self._playwright: playwright.Playwright | None = None
        self._browser: playwright.Browser | None = None
        self._pid = self._guard_port = 0
        self._gate = Gate()
        self._contexts: dict[object, playwright.BrowserContext] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def start() -> None:
            self._tasks.add(task := self._loop.create_task(work))
            task.add_done_callback(self._tasks.discard)

        self._loop.call_soon_threadsafe(start)

    def render(self, key: object, job: RenderJob, done: Callable[[bytes | Verdict | Exception], None]) -> None:
        """Pages with one `key` share a context. `done` is called on the browser's thread."""

        async def work() -> None:
            try:
                done(await self._render(key, job))
            except Exception as error:
                done(error)

        self._spawn(work())

    def release(self, key: object) -> None:
        async def work() -> None:
            if context := self._contexts.pop(key, None):
                with suppress(playwright.Error):
                    await context.close()

        self._spawn(work())

    def close(self) -> None:
        async def stop() -> None:
            self._kill(self._browser)
            for task in asyncio.all_tasks() & self._tasks:
                task.cancel()
            if self._playwright:
                await self._playwright.stop()

        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(stop(), self._loop).result(0.7)
        self._loop.call_soon_threadsafe(self._loop.stop)
        if self._profile:
            self._profile.cleanup()

    def _kill(self, browser: playwright.Browser | None) -> None:
        if browser and browser is self._browser:
            self._browser = None
            if browser.is_connected():
                with suppress(OSError):
                    os.kill(self._pid, signal.SIGKILL)

    async def _running(self) -> playwright.Browser:
        async with self._starting:
            if not self._guard_port:
                self._guard_port = (
                    (await guard.serve(self._may_be_private, self._connect_timeout)).sockets[0].getsockname()[1]
                )
            if self._browser and self._browser.is_connected():
                return self._browser
            self._contexts.clear()
            self._playwright = self._playwright or await trust.start_playwright(self._ca_file)
            try:
                browser = await self._launch(self._playwright.chromium)
                devtools = await browser.new_browser_cdp_session()
                processes = await devtools.send("SystemInfo.getProcessInfo")
                await self._gate.install(devtools)
            except playwright.Error as error:
                raise UsageError(f"{self._program} did not start: {error.message[:1500]}") from None
            self._pid = next(each["id"] for each in processes["processInfo"] if each["type"] == "browser")
            self._browser = browser
            return browser

    async def _launch(self, chromium: playwright.BrowserType) -> playwright.Browser:
        options: dict[str, Any] = {
            "executable_path": self._program,
            "headless": self._headless,
            # Chromium will not run as root with its sandbox.
            "chromium_sandbox": os.geteuid() != 0,
            "args": _ARGUMENTS,
            "ignore_default_args": ["--disable-popup-blocking"],
            # Each context has a proxy of its own. The browser's background requests go nowhere.
            "proxy": {"server": "http://nowhere.invalid"},
            "handle_sigint": False,
        }
        if not self._ca_file:
            return await chromium.launch(**options)
        if self._profile:
            self._profile.cleanup()
        self._profile = TemporaryDirectory(prefix="ampelopsis-chromium-", ignore_cleanup_errors=True)
        trust.write_profile(self._profile.name, self._ca_file)
        browser = (await chromium.launch_persistent_context(self._profile.name, **options)).browser
        assert browser
        return browser

    async def _context(self, browser: playwright.Browser, key: object, job: RenderJob) -> playwright.BrowserContext:
        async with self._starting:
            if key not in self._contexts:
                settings, login = job.settings, None
                if settings.basic_auth:
                    user, _, password = settings.basic_auth.partition(":")
                    origin = "/".join(job.url.split("/")[:3])
                    login = playwright.HttpCredentials(username=user, password=password, origin=origin)
                self._contexts[key] = await browser.new_context(
                    user_agent=settings.user_agent,
                    proxy=proxies.for_chromium(settings.proxy_url or f"socks5://127.0.0.1:{self._guard_port}"),
                    http_credentials=login,
                    service_workers="block",
                    accept_downloads=False,
                )
                # Each tab has a route of its own, so this one is for pop-ups.
                await self._contexts[key].route("**/*", lambda route: route.abort())
                self._contexts[key].on("page", lambda page: page.on("popup", lambda popup: popup.close()))
            return self._contexts[key]

    async def _render(self, key: object, job: RenderJob, is_first_try: bool = True) -> bytes | Verdict:
        browser, page = await self._running(), None
        try:
            async with asyncio.timeout(job.settings.render_timeout + GRACE):
                context = await self._context(browser, key, job)
                if job.signs_in:
                    await context.clear_cookies()
                for cookie in map(cookies.for_browser, job.cookies):
                    with suppress(playwright.Error):  # Chromium is stricter than curl.
                        await context.add_cookies([cookie])
                page = await context.new_page()
                if job.signs_in:
                    login = LoginTab(page, job, self._may_be_private)
                    async with self._gate.open_for(page, login.may_load):
                        source = await login.render()
                else:
                    source = await Tab(page, job, self._may_be_private).render()
                job.cookies = list(map(cookies.from_browser, await context.cookies(None if job.signs_in else job.url)))
                return source
        except TimeoutError:
            if page is None:
                self._kill(browser)
            return Verdict("timeout", "the page hung in the browser")
        except playwright.Error as error:
            if page is None and is_first_try:  # The browser had died before this page came to it.
                self._kill(browser)
                return await self._render(key, job, False)
            said = error.message.splitlines()[0]
            password = job.settings.login_password
            return Verdict("crashed", f"the browser failed: {said.replace(password, '***') if password else said}")
        finally:
            try:
                if page:
                    await asyncio.wait_for(page.close(), GRACE)
            except (TimeoutError, playwright.Error):
                self._kill(browser)
