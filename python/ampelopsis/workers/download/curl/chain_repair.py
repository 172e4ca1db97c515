"""Fetching the intermediate certificates that a server leaves out, as browsers do.

1. A handshake that verifies nothing, and sends no request, shows the server's certificates.
2. Their issuers are fetched from the addresses in them, with no login, through the proxy and the guard.
3. What was fetched is untrusted. Only a chain that OpenSSL verifies up to a trusted root is given to libcurl.
4. The request is made again, and libcurl verifies that connection like any other.
"""

from collections.abc import Callable, Generator
from dataclasses import replace

from ampelopsis.model import Verdict
from ampelopsis.policy import outcomes
from ampelopsis.policy.outcomes import Response
from ampelopsis.web import http, tls
from ampelopsis.web.urls import host_of, without_port
from ampelopsis.workers.download.curl import certificates
from ampelopsis.workers.download.curl.certificates import Certificate
from ampelopsis.workers.download.curl.client import Client, ca_file_of
from ampelopsis.workers.download.curl.transfer import TransferRequest

MAX_FETCHES = 5
MAX_REDIRECTS = 3
MAX_BYTES = 100_000
MAX_SECONDS = 15.0
MAX_CACHED = 200

Start = Callable[[Client, TransferRequest], None]
# It yields a client and the URL to ask it for, and is sent the response.
Steps = Generator[tuple[Client, str], Response, None]

# By URL. These too are untrusted, so all hosts may share them.
_issuers: dict[str, list[Certificate]] = {}


class ChainRepair:
    """One failed request's search for the certificates that its server left out."""

    def __init__(self, start: Start, client: Client, request: TransferRequest, failed: Response) -> None:
        self._start, self._client, self._request, self._failed = start, client, request, failed
        self._settings = replace(client.settings.without_login(), timeout=min(client.settings.timeout, MAX_SECONDS))
        self._steps = self._search()
        self._is_repaired = False
        self._lack = "it names no address for its issuer's certificate"

    def begin(self) -> None:
        """Returns at once. In the end the request is made again, or is told of its failure."""
        self._ask(*next(self._steps))

    def _ask(self, client: Client, url: str) -> None:
        def answered(response: Response) -> None:
            client.close()
            try:
                step = self._steps.send(response)
            except StopIteration:
                self._finish(response.finished)
            else:
                self._ask(*step)

        if client.refusal:
            now = self._failed.finished
            answered(Response(now, now, now, error=client.refusal, may_pass=False))
        else:
            self._start(client, TransferRequest(url, lambda *_: MAX_BYTES, None, answered, may_repair_chain=False))

    def _finish(self, now: float) -> None:
        if self._is_repaired:
            self._request.may_repair_chain = False
            self._start(self._client, self._request)
        else:
            self._failed.finished = now
            self._request.on_response(self._failed)

    def _search(self) -> Steps:
        url, trusted = self._request.url, self._client.trusted
        shown = yield Client(self._settings, host_of(url), trusted=trusted, handshake_only=True), url
        known = certificates.read(shown.raw)
        if not known:
            self._failed.may_pass = bool(shown.error) and shown.may_pass
            return
        asked: set[str] = set()
        while True:
            try:
                chain = certificates.verified_issuers(known[0], known[1:], ca_file_of(self._settings))
            except ValueError as error:
                cause = tls.cause(f"certificate: {error}")
                if cause != tls.INCOMPLETE:
                    self._failed.error = Verdict("tls", f"{cause} ({error})")
                    return
            else:
                if chain:
                    self._client.trust_chain(map(certificates.to_pem, chain), chain[-1].issuer == chain[-1].subject)
                    self._is_repaired = True
                return
            # The end of the chain is the likeliest to name what is missing.
            urls = (url for each in reversed(known) for url in certificates.issuer_urls(each) if url not in asked)
            if len(asked) >= MAX_FETCHES or not (issuer_url := next(urls, None)):
                self._failed.error = Verdict("tls", f"{tls.INCOMPLETE}: {self._lack}")
                return
            asked.add(issuer_url)
            if issuer_url not in _issuers:
                yield from self._fetch(issuer_url)
            if found := _issuers.get(issuer_url):
                known += [each for each in found if each not in known]
                self._lack = "nor do those of its issuers, which were fetched"

    def _fetch(self, issuer_url: str) -> Steps:
        url, site = issuer_url, without_port(host_of(self._request.url))
        for _ in range(MAX_REDIRECTS + 1):
            trusted = self._client.trusted and without_port(host_of(url)) == site
            response = yield Client(self._settings, host_of(url), trusted=trusted), url
            if response.status not in http.REDIRECTS or not (target := outcomes.location(response, url)):
                break
            url = target
        status = response.status or 0
        body = response.error or (
            outcomes.decoded(response, MAX_BYTES) if status == 200 else outcomes.http_error(status)
        )
        if isinstance(body, bytes) and (found := certificates.read(body)):
            if len(_issuers) >= MAX_CACHED:
                del _issuers[next(iter(_issuers))]
            _issuers[issuer_url] = found
            return
        problem = "it is no certificate" if isinstance(body, bytes) else body.detail
        self._lack = f"its issuer's could not be fetched from {issuer_url[:200]}: {problem}"
        self._failed.may_pass |= response.may_pass if response.error else status == 429 or status >= 500
