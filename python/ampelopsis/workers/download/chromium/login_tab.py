"""Signing in through a form that scripts make or send. This is the one tab that navigates by itself."""

import asyncio
from contextlib import suppress
from time import monotonic
from urllib.parse import quote, quote_plus

from playwright.async_api import Error, Locator, Page, Request, Route

from ampelopsis.model import Verdict
from ampelopsis.policy import logins, scope
from ampelopsis.web.urls import host_of, normalize
from ampelopsis.workers.download.chromium.guard import MayBePrivate
from ampelopsis.workers.download.chromium.tab import RenderJob, fetch_for
from ampelopsis.workers.download.curl.client import private_by_name

_PASSWORD = "input[type=password]:visible"
_NAME = "input:is(:not([type]),[type=text],[type=email],[type=tel]):visible"
_LIKELY_NAME = "input:is([type=email],[autocomplete=username],[name*=user i],[name*=login i],[name*=mail i]):visible"
_BUTTON = "button:not([type=reset]):visible,input[type=submit]:visible,input[type=button]:visible"
_SET_FIELD = """([name, value]) => {
    const form = document.querySelector("input[type=password]")?.form;
    const fields = [...(form ?? document).querySelectorAll("[name]")].filter(each => each.name == name);
    if (!fields.length) form?.append(Object.assign(document.createElement("input"), {type: "hidden", name, value}));
    for (const field of fields) {
        if (field.type == "radio") field.checked = field.value == value;
        else if (field.type == "checkbox") Object.assign(field, {checked: true, value});
        else Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value")?.set.call(field, value);
        for (const kind of ["input", "change"]) field.dispatchEvent(new Event(kind, {bubbles: true}));
    }
}"""
# A form that a script has only hidden is no longer asked for. Any that still shows counts as one.
_SERIALISE = """() => {
    const fields = [...document.querySelectorAll("input[type=password]")];
    const shown = fields.filter(each => each.getClientRects().length);
    for (const field of fields) field.remove();
    const asks = shown.length == 1 ? "<form><input type=password></form>" : "";
    return document.documentElement.outerHTML + asks;
}"""


class LoginTab:
    """Once the password is typed, only the domain of login_url gets any request but a plain step to another page."""

    def __init__(self, page: Page, job: RenderJob, may_be_private: MayBePrivate) -> None:
        assert job.settings.login_url
        self._page, self._job, self._may_be_private = page, job, may_be_private
        self._login_url, self._password = job.settings.login_url, job.settings.login_password or ""
        self._is_typed = False
        self._pending: set[Request] = set()
        self._busy_at = monotonic()

    async def render(self) -> bytes:
        """Fills in the form and sends it. Returns the DOM that this leads to, and notes the rest in the job."""
        page = self._page
        page.on("request", self._started)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._ended)
        await page.route("**/*", self._route)
        await page.route_web_socket(self._is_foreign_socket, lambda socket: None)  # It seems open, and leads nowhere.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._sign_in(), self._job.settings.render_timeout)
        self._job.landed_at = normalize(page.url) or self._login_url
        source: str = await page.evaluate(_SERIALISE)
        return source.encode("utf-8", "replace")

    def may_load(self, url: str) -> bool:
        """Whether a request that is no navigation may go to this URL."""
        return not self._is_typed or self._may_get_password(url)

    async def _sign_in(self) -> None:
        page, settings = self._page, self._job.settings
        await page.goto(self._login_url, wait_until="commit", timeout=0)
        await self._quiet()
        if (
            settings.login_user
            and not await page.locator(_PASSWORD).count()
            and await page.locator(_LIKELY_NAME).count()
        ):
            await page.locator(_LIKELY_NAME).first.fill(settings.login_user)
            await self._send(page.locator(_LIKELY_NAME).first)
        if not (form := await self._form()):
            return
        if not self._may_get_password(page.url):
            self._job.barred = page.url
            return
        for names in (form.locator(_LIKELY_NAME), form.locator(_NAME)):
            if settings.login_user and await names.count():
                if await names.first.is_editable():
                    await names.first.fill(settings.login_user)
                break
        for name, _, value in (line.partition("=") for line in settings.login_fields):
            await page.evaluate(_SET_FIELD, [name.strip(), value.strip()])
        self._is_typed = True
        await form.locator(_PASSWORD).first.fill(self._password)
        self._job.submitted = True
        await self._send(form.locator(_PASSWORD).first)

    async def _form(self) -> Locator | None:
        """The first form with one password field; or the whole page, if scripts do without a form."""
        for form in [*await self._page.locator("form").all(), self._page.locator("body")]:
            if await form.locator(_PASSWORD).count() == 1:
                return form
        return None

    async def _send(self, field: Locator) -> None:
        button = field.locator("xpath=ancestor::*[.//button or .//input[@type='button']][1]").locator(_BUTTON)
        if await field.evaluate("field => !!field.form?.querySelector('[type=submit],button:not([type])')"):
            await field.press("Enter")
        elif await button.count():
            await button.last.click()
        else:
            await field.press("Enter")
        self._busy_at = monotonic()
        await self._quiet()

    async def _quiet(self) -> None:
        while self._pending or monotonic() < self._busy_at + max(self._job.settings.render_quiet, 0.5):
            await asyncio.sleep(0.05)

    def _started(self, request: Request) -> None:
        if request.resource_type != "eventsource":
            self._pending.add(request)

    def _ended(self, request: Request) -> None:
        self._pending.discard(request)
        self._busy_at = monotonic()

    def _may_get_password(self, target: str, source: str | None = None) -> bool:
        url = normalize(target)
        source = source or normalize(self._page.url) or self._login_url
        return url is not None and logins.may_get_password(self._login_url, source, url)

    def _is_foreign_socket(self, url: str) -> bool:
        return not self._may_get_password("http" + url.removeprefix("ws"))

    async def _route(self, route: Route) -> None:
        with suppress(Error):  # The tab has closed.
            if await self._is_allowed(route.request):
                await self._fetch(route)
            else:
                await route.abort("aborted")

    async def _is_allowed(self, request: Request) -> bool:
        url = normalize(request.url)
        if url is None or request.resource_type in ("image", "font", "media") or scope.action(url):
            return False
        if self._is_typed and not self._may_get_password(url):
            is_in_url = any(each(self._password) in request.url for each in (str, quote, quote_plus))
            if is_in_url or (request.method != "GET" and (request.is_navigation_request() or self._is_in(request))):
                self._job.barred = url
            if is_in_url or request.method != "GET" or not request.is_navigation_request():
                return False
        if self._job.https_only and url.startswith("http:") and self._login_url.startswith("https:"):
            return False
        return not private_by_name(host_of(url)) or await self._may_be_private(host_of(url))

    def _is_in(self, request: Request) -> bool:
        body = request.post_data_buffer or b""
        return any(each(self._password).encode() in body for each in (str, quote, quote_plus))

    async def _fetch(self, route: Route) -> None:
        """The browser would follow a redirect unasked, with the body and with any header that was added."""
        request, url = route.request, route.request.url
        if request.method == "GET" and not self._extra_headers(url):
            await route.continue_()
            return
        for _ in range(scope.MAX_REDIRECTS):
            try:
                response = await fetch_for(route, url, self._extra_headers(url))
            except Error:
                if self._is_typed and self._is_in(request):
                    self._job.lack = Verdict("connect", f"{logins.place_of(url)} failed: the form got no answer")
                break
            target = normalize(response.headers.get("location", ""), url)
            if response.status not in (307, 308) or not target or request.method == "GET":
                await route.fulfill(response=response)
                return
            if not self._may_get_password(target, url):
                self._job.barred = target
                break
            url = target
        await route.abort("aborted")

    def _extra_headers(self, url: str) -> dict[str, str]:
        is_own = url.split("/")[:3] == self._job.url.split("/")[:3]
        lines = (line.partition(":") for line in self._job.settings.extra_header if is_own)
        return {name.lower(): value.strip() for name, _, value in lines}
