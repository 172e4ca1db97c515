"""A Scrapy scheduler on the crawl's queue: SCHEDULER = "ampelopsis.contrib.scrapy.Scheduler".

A request is reported once Scrapy is done with it, callback and item pipelines included, together with
the requests that it led to. So after a crash each request is either done whole or made again.
"""

import asyncio
import json
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import scrapy
from scrapy import signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider
from scrapy.http import Response
from scrapy.utils.request import request_from_dict

from ampelopsis.frontier import Frontier
from ampelopsis.model import Link
from ampelopsis.web import http
from ampelopsis.web.urls import host_of, normalize
from ampelopsis.workers.download.fetchers.external import Request

_BLANK = scrapy.Request("http://site.invalid/").to_dict()
_TOKEN = "ampelopsis_errand"
_SECRET_HEADERS = (b"Authorization", b"Proxy-Authorization", b"Cookie")


@dataclass(eq=False)
class _Errand:
    """A request from the queue, and those that stay in memory on its behalf: retries, logins."""

    request: Request
    links: list[Link] = field(default_factory=list)
    response: Response | None = None
    urls: list[str] = field(default_factory=list)
    open: int = 0
    # Its status and its target, if it was answered with a redirect.
    redirect: tuple[int, Link] | None = None
    linked: set[str] = field(default_factory=set)


def _stored(handed: Request) -> dict[str, Any]:
    """No class is imported on the database's word."""
    fields = handed.meta.get("scrapy", {}) if isinstance(handed.meta, dict) else {}
    return {name: value for name, value in fields.items() if name != "_class"}


class Scheduler(BaseScheduler):
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._in_memory: deque[tuple[scrapy.Request, _Errand | None]] = deque()
        self._out: dict[scrapy.Request, _Errand] = {}
        self._by_url: dict[str, _Errand] = {}
        self._by_token: dict[int, _Errand] = {}
        self._seen: set[bytes] = set()
        self._hosts: set[str] = set()
        crawler.signals.connect(self._received, signals.response_received)
        crawler.signals.connect(self._idle, signals.spider_idle)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: scrapy.Spider) -> None:
        self._spider = spider
        # The spider has chosen its URLs, so none is second-guessed.
        settings: dict[str, Any] = {"cut_traps": False, "learn_params": False, "sitemaps": False}
        self._frontier = Frontier(
            on_ready=self._waker(),
            **settings | self._crawler.settings.getdict("AMPELOPSIS"),
        )

    def close(self, reason: str) -> None:
        if hasattr(self, "_frontier"):  # Scrapy also closes a scheduler that failed to open.
            self._report()
            self._frontier.close()

    @property
    def _slot(self) -> Any:
        """Scrapy has no public word of when it is done with a request, nor a way to say that one is ready."""
        return self._crawler.engine and self._crawler.engine._slot

    def _waker(self) -> Callable[[], Any]:
        """A function with which another thread can wake the engine."""
        if not self._crawler.settings.getbool("TWISTED_REACTOR_ENABLED", True):
            loop = asyncio.get_running_loop()
            return lambda: loop.call_soon_threadsafe(self._wake)
        # Importing it installs one, so Scrapy forbids that when it runs without.
        from twisted.internet import reactor

        return lambda: reactor.callFromThread(self._wake)

    def _wake(self) -> None:
        if self._slot:
            self._slot.nextcall.schedule()

    def _idle(self) -> None:
        if self.has_pending_requests():
            raise DontCloseSpider

    def has_pending_requests(self) -> bool:
        self._report()
        return bool(self._in_memory or self._out) or not self._frontier.finished

    def _received(self, response: Response, request: scrapy.Request) -> None:
        if errand := self._out.get(request):
            errand.response = errand.response or response
            errand.urls.append(url := normalize(response.url) or "")
            self._by_url[url] = errand

    def enqueue_request(self, request: scrapy.Request) -> bool:
        # A redirect or a retry inherits its request's meta before any response has reached the spider.
        heir = self._by_token.get(request.meta.pop(_TOKEN, 0))
        parent = heir or self._by_url.get(normalize((request.headers.get("Referer") or b"").decode("latin-1")) or "")
        url, meta = normalize(request.url), None if heir and not heir.response else self._storable(request)
        if url and heir and self._redirected(heir, request, url):
            return True
        if parent and url in parent.linked:
            if not request.dont_filter and meta is not None:
                return False
            meta = None
        if url is None or meta is None:
            fingerprint = self._crawler.request_fingerprinter.fingerprint(request)
            if fingerprint in self._seen and not (request.dont_filter or "redirect_urls" in request.meta):
                return False
            self._seen.add(fingerprint)
            self._in_memory.append((request, parent))
            if parent:
                parent.open += 1
            return True
        options: dict[str, Any] = {"priority": request.priority or None, "meta": meta or None}
        # A start request is never filtered either, but must not be made again at each resumption.
        options["refresh"] = request.dont_filter and request.meta.get("depth", 0) > 0
        if parent:
            parent.links.append(Link(url, **options))
            parent.linked.add(url)
        if not parent or host_of(url) not in self._hosts:
            self._seed(url, **options)
        return True

    def _seed(self, url: str, **options: Any) -> None:
        self._frontier.seed(url, **options)
        self._hosts.add(host_of(url))

    def _redirected(self, errand: _Errand, request: scrapy.Request, url: str) -> bool:
        """Whether this is where the errand's own URL redirects to. If so the queue takes it, as any redirect."""
        trail = {name: value for name, value in request.meta.items() if name.startswith("redirect_")}
        status, source = trail.get("redirect_reasons", [None])[-1], trail.get("redirect_urls", [""])[-1]
        if errand.response or status not in http.REDIRECTS or normalize(source) != errand.request.url:
            return False
        stored = _stored(errand.request)
        meta = {"scrapy": stored | {"meta": stored.get("meta", {}) | trail}}
        errand.redirect = status, Link(url, meta=meta, priority=request.priority or None, refresh=request.dont_filter)
        if host_of(url) not in {*self._hosts, host_of(errand.request.url)}:
            self._seed(url, meta=meta)
        return True

    def _storable(self, request: scrapy.Request) -> dict[str, Any] | None:
        """A request is stored if its URL identifies it, it holds no login, and JSON can say all the rest."""
        if (
            request.method != "GET"
            or request.body
            or request.cookies
            or "proxy" in request.meta
            or "@" in request.url.split("/")[2]
        ):
            return None
        if any(name in request.headers for name in _SECRET_HEADERS):
            return None
        try:
            fields = request.to_dict(spider=self._spider)
            fields["headers"] = {
                name.decode("latin-1"): [value.decode("latin-1") for value in values]
                for name, values in fields["headers"].items()
            }
            fields = {name: value for name, value in fields.items() if name != "url" and value != _BLANK.get(name)}
            if "_class" in fields or json.loads(json.dumps(fields, allow_nan=False)) != fields:
                return None
        except (TypeError, ValueError):
            return None
        return {"scrapy": fields} if fields else {}

    def next_request(self) -> scrapy.Request | None:
        self._report()
        if not self._in_memory:
            for handed in self._frontier.next_requests(self._crawler.settings.getint("CONCURRENT_REQUESTS"), timeout=0):
                request = request_from_dict(_stored(handed) | {"url": handed.url}, spider=self._spider)
                self._in_memory.append((request, _Errand(handed, open=1)))
        if not self._in_memory:
            return None
        request, errand = self._in_memory.popleft()
        if errand:
            request.meta[_TOKEN] = id(errand)
            self._out[request] = self._by_token[id(errand)] = errand
        return request

    def _report(self) -> None:
        busy = self._slot.inprogress if self._slot else self._out
        for request in [request for request in self._out if request not in busy]:
            errand = self._out.pop(request)
            errand.open -= 1
            if errand.open:
                continue
            del self._by_token[id(errand)]
            for url in errand.urls:
                self._by_url.pop(url, None)
            response = errand.response
            if errand.redirect:
                status, target = errand.redirect
                self._frontier.page_crawled(errand.request, [target], status=status, headers={"Location": target.url})
            elif response:
                headers = {str(name): value for name, value in response.headers.to_unicode_dict().items()}
                self._frontier.page_crawled(
                    errand.request, errand.links, status=response.status, headers=headers, body=response.body
                )
            else:
                self._frontier.request_failed(
                    errand.request, "bad_response", "Scrapy got no response: see its log", retry=False
                )
            # Only a page has links. Those that an errback or an error page gave must not be lost.
            for link in errand.links if not (response and 200 <= response.status < 300) else ():
                self._frontier.seed(link.url, priority=link.priority, meta=link.meta, refresh=link.refresh)
