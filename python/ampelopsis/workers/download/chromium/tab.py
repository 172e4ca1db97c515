"""One page in one tab. The page itself was fetched by curl, like any other, and is handed to the browser."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

from playwright.async_api import APIResponse, Error, Page, Request, Response, Route

from ampelopsis.config.settings import Settings
from ampelopsis.model import Verdict
from ampelopsis.readers.html.shells import MAX_TEXT
from ampelopsis.web import http
from ampelopsis.web.urls import host_of, normalize, target_of, without_route
from ampelopsis.workers.download.chromium.guard import MayBePrivate
from ampelopsis.workers.download.curl.client import private_by_name

_HEAVY = ("image", "font", "media")
# These describe how the body travelled, or curl has acted on them.
_DROPPED = ("content-encoding", "content-length", "transfer-encoding", "content-disposition", "set-cookie")
_DATA = ("xhr", "fetch")
_BUSY_STATUSES = (429, 502, 503, 504)
# Chromium's errors for a request that the network lost, as against one that the page or a rule called off.
_LOST = re.compile("CONNECTION_|EMPTY_RESPONSE|TIMED_OUT|LENGTH_MISMATCH|INCOMPLETE_CHUNKED|HTTP2_|NETWORK_CHANGED")
# The page, and any list in it that scrolls by itself.
_SCROLL = """() => [...document.querySelectorAll("*")].filter(box => {
    if (box.scrollHeight <= box.clientHeight) return false;
    if (box != document.scrollingElement && !/auto|scroll/.test(getComputedStyle(box).overflowY)) return false;
    const before = box.scrollTop;
    box.scrollTo({top: box.scrollHeight, behavior: "instant"});
    return box.scrollTop > before;
}).length"""
# Links resolve by where the router says that the page is. A page that tried to leave says where to.
_SERIALISE = """([url, onward]) => {
    const add = (tag, attributes) => document.head?.prepend(Object.assign(document.createElement(tag), attributes));
    if (!document.querySelector("base[href]") && new URL(".", location).href != new URL(".", url).href)
        add("base", {href: location.href});
    const roots = [];
    for (const stack = [document]; stack.length; )
        for (const element of stack.pop().querySelectorAll("*"))
            if (element.shadowRoot) roots.push(element.shadowRoot), stack.push(element.shadowRoot);
    if (onward) add("meta", {httpEquiv: "refresh", content: "0; url=" + onward});
    const top = document.documentElement;
    const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
    if (!top) return "";
    const inner = top.getHTML ? top.getHTML({shadowRoots: roots}) : top.innerHTML;
    return doctype + top.cloneNode().outerHTML.replace(/<\\/\\w+>$/, end => inner + end);
}"""


@dataclass
class RenderJob:
    """A fetched page for the browser to run."""

    url: str
    status: int
    headers: dict[str, str]
    body: bytes
    settings: Settings
    # Lines of a Netscape cookie file: the host's before, and the browser's afterwards.
    cookies: list[str]
    # The cookies and headers hold a login that must not travel over plain HTTP.
    https_only: bool
    # What the tab met: a request that it needed failed, and how long the site asks to wait; the page reloaded itself.
    lack: Verdict | None = None
    retry_after: float | None = None
    reloaded: bool = False
    unauthorized: str | None = None
    # It is no page, but the host's sign-in: where that ended, whether the form was sent, and where it must not be.
    signs_in: bool = False
    landed_at: str = ""
    submitted: bool = False
    barred: str | None = None


def _path(url: str) -> str:
    return target_of(url).partition("?")[0][:200]


async def fetch_for(route: Route, url: str, headers: dict[str, str]) -> APIResponse:
    """Has Playwright make the browser's request, to this URL and with these headers added, following no redirect.

    Behind a proxy, its Node.js drops a TLS connection whose server answers very fast, so a GET is tried again.
    """
    retries = 4 if route.request.method == "GET" else 0
    return await route.fetch(url=url, headers=route.request.headers | headers, max_redirects=0, max_retries=retries)


class Tab:
    def __init__(self, page: Page, job: RenderJob, may_be_private: MayBePrivate) -> None:
        self._page, self._job, self._may_be_private = page, job, may_be_private
        self._served = False
        self._onward: str | None = None
        self._pending: set[Request] = set()
        self._busy_at = monotonic()

    async def render(self) -> bytes:
        """The DOM once the page is ready, or as it stands at render_timeout."""
        page, settings = self._page, self._job.settings
        page.on("request", self._started)
        page.on("response", self._answered)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._failed)
        await page.route("**/*", self._route)
        await page.goto(self._job.url, wait_until="commit", timeout=0)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._get_ready(), settings.render_timeout)
        is_lacking = self._job.lack or self._job.unauthorized
        if is_lacking and await page.evaluate("document.body?.innerText.length ?? 0") > MAX_TEXT:
            self._job.lack = self._job.retry_after = self._job.unauthorized = None  # It did without.
        source: str = await page.evaluate(_SERIALISE, [self._job.url, self._onward])
        # A byte order mark beats the encoding that the headers or the markup still name.
        return source.encode("ascii" if source.isascii() else "utf-8-sig", "replace")

    async def _get_ready(self) -> None:
        settings = self._job.settings
        await self._quiet()
        while settings.render_wait_for and not self._onward:
            if await self._page.evaluate("css => !!document.querySelector(css)", settings.render_wait_for):
                await self._quiet()
                break
            await asyncio.sleep(0.05)
        for _ in range(settings.render_scrolls):
            if not await self._page.evaluate(_SCROLL):
                break
            self._busy_at = monotonic()
            await self._quiet()

    async def _quiet(self) -> None:
        """Scripts that are still running hold the question back, so their time does not count as quiet."""
        while not self._onward:
            asked = monotonic()
            if await self._page.evaluate("document.readyState") == "loading" or monotonic() > asked + 0.1:
                self._busy_at = monotonic()
            elif not self._pending and monotonic() >= self._busy_at + self._job.settings.render_quiet:
                return
            await asyncio.sleep(0.05)

    def _started(self, request: Request) -> None:
        if request.resource_type != "eventsource":
            self._pending.add(request)

    def _is_own(self, url: str | None) -> bool:
        return url is not None and url.split("/")[:3] == self._job.url.split("/")[:3]

    def _is_needed(self, request: Request) -> bool:
        return request.method == "GET" and request.resource_type in ("script", *_DATA) and self._is_own(request.url)

    def _answered(self, response: Response) -> None:
        if response.status == 401 and response.request.resource_type in _DATA and self._is_own(response.url):
            self._job.unauthorized = f"its scripts got HTTP 401 for {_path(response.url)}"
        if response.status in _BUSY_STATUSES and self._is_needed(response.request):
            path = _path(response.url)
            self._job.lack = Verdict("http_error", f"HTTP {response.status} for {path}, which its scripts need")
            self._job.retry_after = http.retry_after(response.headers) or self._job.retry_after

    def _failed(self, request: Request) -> None:
        if self._is_needed(request) and _LOST.search(request.failure or ""):
            lost = f"the connection failed for {_path(request.url)}, which its scripts need"
            self._job.lack = self._job.lack or Verdict("bad_response", lost)
        self._ended(request)

    def _ended(self, request: Request) -> None:
        self._pending.discard(request)
        self._busy_at = monotonic()

    async def _route(self, route: Route) -> None:
        with suppress(Error):  # The tab has closed.
            if route.request.is_navigation_request():
                await self._navigate(route)
            else:
                await self._load(route)

    async def _navigate(self, route: Route) -> None:
        """No navigation is made. Frames and onward pages are links, and pass scope and robots.txt as such."""
        job, is_top = self._job, route.request.frame == self._page.main_frame
        if is_top and not self._served:
            self._served = True
            headers = {name: value.replace("\n", ", ") for name, value in job.headers.items() if name not in _DROPPED}
            await route.fulfill(status=job.status, headers={"content-type": "text/html"} | headers, body=job.body)
            return
        if is_top and route.request.method == "GET":
            if normalize(route.request.url) == without_route(job.url):
                job.reloaded = True
            else:
                self._onward = self._onward or route.request.url
        await route.fulfill(status=204)

    async def _load(self, route: Route) -> None:
        request, settings = route.request, self._job.settings
        url = normalize(request.url)
        unwanted = request.resource_type in _HEAVY and not settings.render_media
        unwanted |= self._job.https_only and request.url.startswith("http:")
        if url is None or unwanted or (private_by_name(host_of(url)) and not await self._may_be_private(host_of(url))):
            await route.abort()
        elif settings.extra_header and self._is_own(url):
            # The browser would send added headers on to wherever a redirect leads.
            extra = {
                name.lower(): value.strip()
                for name, _, value in (line.partition(":") for line in settings.extra_header)
            }
            try:
                response = await fetch_for(route, request.url, extra)
                # A script or a style must learn its own address, so only data is followed here.
                for _ in range(5 if request.method == "GET" and request.resource_type in _DATA else 0):
                    onward = normalize(response.headers.get("location", ""), response.url)
                    if response.status not in http.REDIRECTS or not onward or not self._is_own(onward):
                        break
                    response = await fetch_for(route, onward, extra)
            except Error:
                await route.abort("connectionfailed")
            else:
                await route.fulfill(response=response)
        else:
            await route.continue_()
