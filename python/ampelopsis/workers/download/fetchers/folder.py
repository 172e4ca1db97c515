"""The fetcher of a folder's audit: the base's host is answered from the folder, and every other by curl."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from time import monotonic

from w3lib.encoding import html_body_declared_encoding

from ampelopsis.config.settings import Settings
from ampelopsis.model import Verdict
from ampelopsis.policy.outcomes import Response
from ampelopsis.web import http, robots
from ampelopsis.web.urls import host_of, normalize, scheme_of
from ampelopsis.workers.download import static_host
from ampelopsis.workers.download.curl.client import Client
from ampelopsis.workers.download.curl.transfer import TransferRequest
from ampelopsis.workers.download.fetchers import Loop, PageRequest
from ampelopsis.workers.download.fetchers.curl import CurlFetcher
from ampelopsis.workers.download.static_host import ServedFile, StaticHost

# How many files are read in one turn of the loop.
FILES_AT_ONCE = 16
_LINKED_OUT = "it is a symbolic link that leads out of the folder"


class FolderFetcher(CurlFetcher):
    def __init__(self, loop: Loop) -> None:
        super().__init__(loop)
        assert loop.config.site_folder
        self._files = StaticHost(loop.config.site_folder)
        self._host = host_of(self._files.base)

    def adjust(self, settings: Settings, host: str) -> Settings:
        """With no delay there is no address_rate either, and so no look-up of the name."""
        return replace(settings, delay=0.0, max_conn_per_host=FILES_AT_ONCE) if host == self._host else settings

    def uses_login(self, host: str) -> bool:
        return host != self._host

    def fetch(self, request: PageRequest) -> None:
        if host_of(request.claim.url) == self._host:
            self.loop.calls.post(partial(request.transfer.on_response, self._answer(request.transfer)))
        else:
            super().fetch(request)

    def fetch_robots(self, client: Client, transfer: TransferRequest) -> None:
        """The folder's robots.txt forbids nothing: only its sitemaps count, and only those that are in the folder."""
        if host_of(transfer.url) == self._host:
            text = "".join(f"Sitemap: {url}\n" for url in self._sitemaps())
            self.loop.calls.post(partial(transfer.on_response, _response(200, body=text.encode())))
        else:
            super().fetch_robots(client, transfer)

    def _sitemaps(self) -> list[str]:
        files, lines = self._files, []
        if (found := files.find(files.url_of("robots.txt"))) and not found.entry.is_outside:
            with suppress(OSError):
                lines = robots.parse(robots.to_text(static_host.read(found.entry, robots.MAX_SIZE))).sitemaps
        urls = filter(None, (normalize(line, files.base) for line in lines))
        named = [url for url in urls if host_of(url) == self._host and files.covers(url)]
        return named or [url for url in [files.url_of("sitemap.xml")] if files.find(url)]

    def _answer(self, transfer: TransferRequest) -> Response:
        url = transfer.url
        if not self._files.covers(url):
            return _refusal(Verdict("off_scope", f"it is not under {self._files.base}"))
        if transfer.post:
            return _refusal(Verdict("off_scope", "it is a POST, which a folder cannot answer"))
        if not (found := self._files.find(url)):
            return _response(404)
        if found.redirects or scheme_of(url) != scheme_of(found.url):
            return _response(301, f"Location: {found.url}")
        media_type = static_host.media_type(found.name)
        if found.entry.is_outside:  # It is there, so a link to it is sound. But a page is one that the audit missed.
            return _refusal(Verdict("off_scope" if media_type in http.HTML else "mime_type", _LINKED_OUT))
        if media_type in http.HTML and url != found.url:
            return replace(_response(200), same_as=found.url)
        try:
            return _file(found, media_type, transfer)
        except OSError as error:
            return _response(404 if isinstance(error, FileNotFoundError) else 403)


def _file(found: ServedFile, media_type: str | None, transfer: TransferRequest) -> Response:
    limit = transfer.body_limit(200, {"content-type": media_type or ""})
    body = b"" if limit is None else static_host.read(found.entry, limit + 1)
    media_type = media_type or http.sniff(body)
    is_utf8 = media_type in http.HTML and not html_body_declared_encoding(body)
    response = _response(200, f"Content-Type: {media_type}" + "; charset=utf-8" * is_utf8, body=body)
    if limit is not None and len(body) > limit:
        response.error, response.may_pass = http.too_large(limit), False
    return response


def _response(status: int, *fields: str, body: bytes = b"") -> Response:
    head, now = "\r\n".join([f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", *fields, "", ""]), monotonic()
    return Response(now, now, now, status, head, http.fields(head), body)


def _refusal(verdict: Verdict) -> Response:
    now = monotonic()
    return Response(now, now, now, error=verdict, may_pass=False)
