"""Takes an errand's steps: which client makes each request, and what it may carry."""

from collections.abc import Callable
from time import monotonic

from ampelopsis.model import Verdict
from ampelopsis.policy.outcomes import Response
from ampelopsis.web.urls import host_of, without_port
from ampelopsis.workers.download.curl.client import Client
from ampelopsis.workers.download.curl.transfer import TransferRequest
from ampelopsis.workers.download.fetchers import Fetcher
from ampelopsis.workers.download.host_lease import HostLease
from ampelopsis.workers.download.login.errands import BrowserLanding, BrowserSignIn, Visit


def start_step(
    fetcher: Fetcher,
    lease: HostLease,
    step: Visit | BrowserSignIn,
    on_sent: Callable[[float], None] | None,
    done: Callable[[Response, object], None],
) -> None:
    """Starts a step. `done` is given a response, for the host's clock, and the errand's reply."""
    main, started = lease.clients.main, monotonic()
    if isinstance(step, BrowserSignIn):

        def landed(got: BrowserLanding | Verdict) -> None:
            done(Response(started, started, monotonic(), None if isinstance(got, Verdict) else 200), got)

        fetcher.sign_in(main, step.settings, lease.name, lease.clients.https_only, landed)
        return

    client = _client_for(fetcher, lease, step)
    shares_cookies = client is not main and not step.anonymous
    if shares_cookies:
        client.load_cookies(main.cookie_lines())

    def answered(response: Response) -> None:
        if shares_cookies:
            main.load_cookies(client.cookie_lines())
        if client is not main:
            client.close()
        done(response, response)

    if client.refusal:
        answered(Response(started, started, started, error=client.refusal, may_pass=False))
        return
    limit = lease.settings.max_body_size
    request = TransferRequest(step.url, lambda *_: limit, on_sent, answered, step.headers, post=step.post)
    fetcher.loop.multi.start(client, request)


def _client_for(fetcher: Fetcher, lease: HostLease, step: Visit) -> Client:
    """A sign-in may pass through other hosts. They get their own cookies, and none of this host's other logins."""
    host = host_of(step.url)
    if host == lease.name and not step.anonymous and not lease.clients.withholds_login(step.url):
        return lease.clients.main
    login_url = lease.login.login_url
    is_named = bool(login_url and without_port(host) == without_port(host_of(login_url)))
    is_named |= lease.access.trusted and without_port(host) == without_port(lease.name)
    return Client(lease.settings.without_login(), host, trusted=is_named or fetcher.loop.host_access(host).trusted)
