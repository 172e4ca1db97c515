"""The browser's own check on requests, behind that of each tab.

A tab's route has two gaps. It never sees what a page sends as it is left, and when the tab closes, Chromium lets go
of the requests that it still holds. This check belongs to the browser, so it has neither. It costs each request a
round trip, so it covers only navigations, and the tabs that sign in, whose pages know the password.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from playwright.async_api import CDPSession, Error, Page


class Gate:
    """Lets a navigation reach the network only if a tab that is signing in has asked for its URL."""

    _devtools: CDPSession

    def __init__(self) -> None:
        self._asked: dict[Page, set[str]] = {}
        # For each frame of a tab that signs in or did, whether it may load a URL.
        self._may_load: dict[str, Callable[[str], bool]] = {}

    async def install(self, devtools: CDPSession) -> None:
        """Starts to check a new browser's navigations. Its other requests cost nothing until there is a sign-in."""

        async def decide(held: dict[str, Any]) -> None:
            request = {"requestId": held["requestId"]}
            with suppress(Error):  # The browser has dropped the request.
                if self._admits(held):
                    await devtools.send("Fetch.continueRequest", request)
                else:
                    await devtools.send("Fetch.failRequest", request | {"errorReason": "Aborted"})

        self._devtools = devtools
        devtools.on("Fetch.requestPaused", decide)
        await devtools.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})

    def _admits(self, held: dict[str, Any]) -> bool:
        url = held["request"]["url"]
        if held["resourceType"] == "Document":
            return any(url in urls for urls in self._asked.values())
        may_load = self._may_load.get(held["frameId"])
        return may_load is None or may_load(url)

    @asynccontextmanager
    async def open_for(self, page: Page, may_load: Callable[[str], bool]) -> AsyncIterator[None]:
        """Within this block the tab may navigate as its route allows, and load what `may_load` does. Later, neither."""
        frames: set[str] = set()

        def watch(frame: str) -> None:
            frames.add(frame)
            self._may_load[frame] = may_load

        await self._devtools.send("Fetch.enable", {"patterns": [{"urlPattern": "*"}]})
        tab = await page.context.new_cdp_session(page)
        watch((await tab.send("Page.getFrameTree"))["frameTree"]["frame"]["id"])
        tab.on("Page.frameAttached", lambda event: watch(event["frameId"]))
        await tab.send("Page.enable")
        urls = self._asked[page] = set()
        page.on("request", lambda request: urls.add(request.url))
        try:
            yield
        finally:
            del self._asked[page]
            self._may_load |= dict.fromkeys(frames, lambda url: False)
