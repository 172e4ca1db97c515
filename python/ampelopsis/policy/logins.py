"""Whether a response says that we are signed out, and where a password may go."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

from ampelopsis.config.settings import Settings
from ampelopsis.policy.outcomes import Outcome, Response
from ampelopsis.readers.html.tree import decode
from ampelopsis.readers.login.forms import may_ask_to_sign_in, read_login_page
from ampelopsis.readers.login.words import SIGN_IN, words_of
from ampelopsis.web import http
from ampelopsis.web.urls import domain_of, host_of, normalize, scheme_of, target_of

_SIGN_IN_NAME = re.compile(rf"(?:(?:wp|user|customer|member|account|admin|service|special user) )?{SIGN_IN}(?: \w+)?")
_SIGN_IN_PATH = re.compile(r"/(?:sso|saml2?|authorize|authenticate|sessions?/new|auth|session[-_]?expired)/?$", re.I)
_SIGN_IN_HOST = re.compile(r"(?:login|signin|sso|auth|idp?|accounts)\.")


def may_get_password(login_url: str, source: str, target: str) -> bool:
    """Whether a form or a redirect at `source` may send the password to `target`."""
    if scheme_of(target) == "http" and "https" in (scheme_of(login_url), scheme_of(source)):
        return False
    return domain_of(host_of(target)) == domain_of(host_of(login_url))


def place_of(url: str) -> str:
    """A URL without its query, which may hold a token and differs from one visit to the next."""
    return url.partition("#")[0].partition("?")[0][:300]


def is_sign_in_url(settings: Settings, url: str) -> bool:
    """Whether a URL is login_url, or is named as pages to sign in at are."""
    parts = urlsplit(url)
    fields = parse_qsl(parts.query)
    if settings.login_url and (own := urlsplit(settings.login_url)).netloc == parts.netloc:
        own_fields = parse_qsl(own.query)
        # A home page that has the form is not only there to sign in at.
        if own.path.rstrip("/") == parts.path.rstrip("/") and own.path.strip("/") and not own_fields:
            return True
        if own.path == parts.path and own_fields and set(own_fields) <= set(fields):
            return True
    names = [unquote(each).partition(".")[0].partition(";")[0] for each in parts.path.split("/") if each][-2:]
    names += [value.rpartition("/")[2] for key, value in fields if key in ("action", "do", "title", "route", "page")]
    return bool(_SIGN_IN_PATH.search(parts.path)) or any(_SIGN_IN_NAME.fullmatch(words_of(name)) for name in names)


def leads_back(target: str, url: str) -> bool:
    """Whether a redirect's target is told where we came from, as with ?next=/orders."""
    values = (value for _, value in parse_qsl(urlsplit(target).query) if value.startswith(("/", "http")))
    return any(unquote(normalize(value, url) or "") == unquote(url.partition("#")[0]) for value in values)


def sign_of_logout(settings: Settings, url: str, response: Response, outcome: Outcome) -> str | None:
    """How a response asks us to sign in, in words; or None if it does not."""
    if response.status == 401:
        return "HTTP 401 Unauthorized"
    if response.unauthorized:
        return response.unauthorized
    if outcome.location:
        return _sign_in_target(settings, url, outcome.location)
    if outcome.body is None or not http.is_text(outcome.media_type):
        return None
    content_type = response.headers.get("content-type")
    if settings.logged_out_rx and re.search(settings.logged_out_rx, decode(outcome.body, content_type, url)[1], re.I):
        return "its body matches logged_out_rx"
    if outcome.media_type not in http.HTML or not may_ask_to_sign_in(outcome.body):
        return None
    page = read_login_page(url, content_type, outcome.body)
    if page.form and page.asks_for_password:
        # With a form login, the form in a page's corner is enough: that page is the one for visitors.
        is_ours = settings.login_url and is_sign_in_url(settings, page.form.action)
        return "a form to sign in came in its place" if page.is_about_form or is_ours else None
    return _sign_in_target(settings, url, page.refresh) if page.refresh else None


def _sign_in_target(settings: Settings, url: str, target: str) -> str | None:
    host = host_of(target)
    is_gate = host != host_of(url) and (
        leads_back(target, url) or _SIGN_IN_HOST.match(host) or host == host_of(settings.login_url or url)
    )
    is_matched = settings.logged_out_rx and re.search(settings.logged_out_rx, target, re.IGNORECASE)
    is_moved = target_of(target).rstrip("/") == target_of(url).rstrip("/")
    if is_matched or (not is_moved and (is_gate or is_sign_in_url(settings, target))):
        return f"it redirects to {place_of(target)}"
    return None
