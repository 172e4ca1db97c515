"""The browser's own check on navigations, behind that of each tab.

A tab holds each navigation while it decides, and when it closes, Chromium lets go of those that it still holds.
This check belongs to the browser, so it outlives the tab and stops them.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from playwright.async_api import CDPSession, Error, Page


class NavigationGate:
    """Lets a navigation reach the network only if a tab that may navigate has asked for its URL."""

    def __init__(self) -> None:
        self._asked: dict[Page, set[str]] = {}

    async def install(self, devtools: CDPSession) -> None:
        async def decide(held: dict[str, Any]) -> None:
            request = {"requestId": held["requestId"]}
            with suppress(Error):  # The browser has dropped the request.
                if any(held["request"]["url"] in urls for urls in self._asked.values()):
                    await devtools.send("Fetch.continueRequest", request)
                else:
                    await devtools.send("Fetch.failRequest", request | {"errorReason": "Aborted"})

        devtools.on("Fetch.requestPaused", decide)
        await devtools.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})

    @contextmanager
    def open_for(self, page: Page) -> Iterator[None]:
        """Within this block the tab may navigate, as far as its own route allows."""
        urls = self._asked[page] = set()
        page.on("request", lambda request: urls.add(request.url))
        try:
            yield
        finally:
            del self._asked[page]
