"""What a response means for its URL and for its host."""

import re
from dataclasses import dataclass, field
from http.client import responses
from typing import NamedTuple

from ampelopsis.config.settings import Settings
from ampelopsis.model import Claim, Link, Role, Verdict
from ampelopsis.policy.scope import wants_type
from ampelopsis.policy.traps import without_noise
from ampelopsis.readers import sitemaps
from ampelopsis.readers.documents import media_types
from ampelopsis.web import http
from ampelopsis.web.urls import host_of, normalize, post_fragment, route_of, target_of, without_post

_PASSING_STATUSES = (408, 425, 429, 500, 502, 503, 504, 507, 509, *range(520, 531))
# How much each failure says about the host as a whole.
_HOST_TROUBLE = {"dns": 1.0, "connect": 1.0, "tls": 1.0, "timeout": 1.0, "truncated": 0.2, "bad_response": 0.2}
# It is never stored: see amp_forget_wrong_guesses.
_NO_SITEMAP = Verdict("no_sitemap")
_MAX_GUESSED_HOPS = 3
_SITEMAP_NAME = re.compile(r"[^?]*(?:site[-_]?map|\.xml\b)", re.IGNORECASE)


@dataclass(slots=True)
class Response:
    """What a fetcher brings back. With `error`, the rest is as far as it got."""

    # On the monotonic clock: before connecting, when the request left, and at the end.
    started: float
    sent: float
    finished: float = 0.0
    status: int | None = None
    head: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    raw: bytes = b""
    error: Verdict | None = None
    # Whether the error may be gone next time.
    may_pass: bool = True
    # The error is that no trusted issuer of the server's certificate is known.
    lacks_issuer: bool = False
    # The error is only that the body may not be whole, which another try can show.
    unconfirmed: bool = False
    # From a fetcher that finds links itself: they stand in for the page's, or the first is a redirect's target.
    links: list[Link] | None = None
    # From a fetcher that knows the URL to be only another spelling of this one.
    same_as: str | None = None
    # From a browser: how the site asked the page's scripts to sign in, if the page was left with little to show.
    unauthorized: str | None = None


class Outcome(NamedTuple):
    """What a response comes to: a body to store, a redirect to follow, a verdict, or with none of them no change."""

    role: Role
    verdict: Verdict | None = None
    body: bytes | None = None
    media_type: str | None = None
    location: str | None = None
    may_pass: bool = False
    # How much it counts towards giving the host up.
    trouble: float = 0.0
    overloaded: bool = False
    retry_after: float | None = None
    # Whether `body` is a browser's DOM; None if nobody asked whether it needs one.
    rendered: bool | None = None


def _may_be_sitemap(claim: Claim, media_type: str) -> bool:
    return claim.seed and media_type.endswith(("xml", "gzip", "octet-stream"))


def _wants(settings: Settings, claim: Claim, media_type: str) -> bool:
    return claim.needed or claim.parser is not None or wants_type(settings, media_type)


def _stored_type(settings: Settings, claim: Claim, media_type: str, headers: dict[str, str]) -> str:
    """Many servers send a document as mere bytes, and then its name tells what it is."""
    is_read = settings.documents and claim.role == "page"
    return media_types.refined(media_type, claim.url, headers) if is_read else media_type


def _is_seeded_sitemap(settings: Settings, claim: Claim, media_type: str, body: bytes) -> bool:
    """A feed counts as one too, unless the user wants its type as a page."""
    if not _may_be_sitemap(claim, media_type):
        return False
    return sitemaps.looks_like_one(body) or (not _wants(settings, claim, media_type) and sitemaps.is_feed(body))


def body_limit(settings: Settings, claim: Claim, status: int, headers: dict[str, str]) -> int | None:
    """How much of the body is wanted, once the head is in; None if it is not."""
    if not 200 <= status < 300 or claim.role == "probe":
        return None
    if claim.role == "sitemap":
        return sitemaps.MAX_SIZE
    media_type = http.media_type(headers.get("content-type", ""))
    if media_type is None or _wants(settings, claim, _stored_type(settings, claim, media_type, headers)):
        return settings.max_body_size
    return settings.max_body_size if _may_be_sitemap(claim, media_type) else None


def http_error(status: int) -> Verdict:
    return Verdict("http_error", f"HTTP {status} {responses.get(status, '')}".rstrip())


def location(response: Response, url: str) -> str | None:
    target = response.headers.get("location", "").partition("\n")[0]
    return normalize(http.header_url(target), url) if target else None


def decoded(response: Response, limit: int) -> bytes | Verdict:
    coding = response.headers.get("content-encoding")
    if not coding:
        return response.raw
    return http.decode_body(response.raw, coding, limit, response.headers.get("content-type", ""))


def failure(role: Role, error: Verdict, may_pass: bool) -> Outcome:
    """For a request that brought no usable response."""
    weight = _HOST_TROUBLE.get(error.reason, 0.0)
    return Outcome(role, error, may_pass=may_pass, trouble=weight, overloaded=error.reason == "timeout")


def challenge(status: int, headers: dict[str, str], body: bytes | Verdict) -> Verdict | None:
    """The verdict on a response that is a bot challenge."""
    vendor = http.challenger(status, headers, body if isinstance(body, bytes) else b"")
    return Verdict("blocked", f"a bot challenge from {vendor}, with HTTP {status}") if vendor else None


def judge(settings: Settings, claim: Claim, response: Response) -> Outcome:
    """Decides, once, what a response means."""
    outcome = _judge(settings, claim, response)
    return _judge_guess(claim, outcome) if claim.is_guessed_sitemap else outcome


def _judge_guess(claim: Claim, outcome: Outcome) -> Outcome:
    """A guess finds a sitemap, or a redirect to what is named like one. All else is nothing, and no fault."""
    if outcome.body is not None and sitemaps.is_any_kind(outcome.body):
        return outcome
    target = outcome.location
    if target and not (
        claim.hops < _MAX_GUESSED_HOPS
        and host_of(target) == host_of(claim.url)
        and _SITEMAP_NAME.match(target_of(target))
    ):
        target = None
    return Outcome(claim.role, _NO_SITEMAP, location=target, retry_after=outcome.retry_after)


def _judge(settings: Settings, claim: Claim, response: Response) -> Outcome:
    role, status, headers, error = claim.role, response.status, response.headers, response.error
    limit = body_limit(settings, claim, status, headers) if status else None
    # What goes wrong in a body that nobody wants is no failure.
    if error and (not status or limit is not None):
        return Outcome(role, error, may_pass=True) if response.unconfirmed else failure(role, error, response.may_pass)
    assert status
    if response.same_as:
        return Outcome(role, Verdict("duplicate", f"it is {response.same_as}"), location=response.same_as)
    if status == 304 and claim.stored_copy:
        return Outcome(role)
    if status in http.REDIRECTS or (status == 300 and "location" in headers):
        return _redirect(settings, claim, response)

    body = decoded(response, limit or 100_000)
    if verdict := challenge(status, headers, body):
        return _error_status(settings, role, status, headers)._replace(verdict=verdict, may_pass=False, trouble=1.0)
    if not 200 <= status < 300:
        return _error_status(settings, role, status, headers)
    media_type = http.media_type(headers.get("content-type", ""))
    if role == "probe":
        return Outcome(role, media_type=media_type)
    if limit is not None:
        if isinstance(body, Verdict) and role == "sitemap" and body.reason == "truncated":
            # The file itself is cut, since all of it came. Its reader unzips what there is.
            body = response.raw if sitemaps.is_any_kind(response.raw) else body
        if isinstance(body, Verdict):
            return Outcome(role, body, may_pass=body.reason == "truncated")
        media_type = media_type or http.sniff(body)
        if role == "sitemap" and sitemaps.is_html(body):
            return Outcome(role, Verdict("mime_type", "it is an HTML page, not a sitemap"), None, media_type)
        if role == "sitemap" or _is_seeded_sitemap(settings, claim, media_type, body):
            return Outcome("sitemap", None, body, media_type)
        if _wants(settings, claim, stored_type := _stored_type(settings, claim, media_type, headers)):
            return Outcome(role, None, body, stored_type)
    return Outcome(
        role, Verdict("mime_type", f"it is {media_type}, which mime_whitelist does not name"), None, media_type
    )


def needs_browser(settings: Settings, url: str, outcome: Outcome) -> bool:
    """Whether this is a page that `render` sends through the browser."""
    from ampelopsis.readers.html.shells import is_shell

    if outcome.role != "page" or outcome.body is None or outcome.media_type not in http.HTML:
        return False
    return settings.render == "always" or bool(route_of(url)) or is_shell(outcome.body)


def _redirect(settings: Settings, claim: Claim, response: Response) -> Outcome:
    target = location(response, claim.url)
    if target is None:
        problem = "leads to no http or https URL" if response.headers.get("location") else "has no Location"
        return Outcome(claim.role, Verdict("bad_response", f"the redirect {problem}"))
    if claim.post and response.status in (307, 308):  # After any other, a browser goes on with a GET.
        target += post_fragment(claim.url)
        return Outcome(claim.role, location=target, retry_after=http.retry_after(response.headers))
    # A site that insists on a session parameter gets it.
    if settings.cut_traps and (clean := without_noise(target)) != without_noise(without_post(claim.url)):
        target = clean
    if settings.render != "never":  # As in a browser, a Location with no fragment inherits ours.
        named = response.headers["location"].partition("\n")[0]
        target += route_of(http.header_url(named) if "#" in named else claim.url)
    return Outcome(claim.role, location=target, retry_after=http.retry_after(response.headers))


def _error_status(settings: Settings, role: Role, status: int, headers: dict[str, str]) -> Outcome:
    wait = http.retry_after(headers)
    if status not in _PASSING_STATUSES:
        return Outcome(role, http_error(status), retry_after=wait)
    if wait is None and status == 429:
        wait = settings.retry_after_default
    overloaded = status in (429, 503)
    weight = 1.0 if overloaded else 0.2
    return Outcome(role, http_error(status), may_pass=True, trouble=weight, overloaded=overloaded, retry_after=wait)
