"""What to do about a URL that failed or was skipped, by its reason and the cause that its detail names."""

import re
from typing import Literal, NamedTuple

from ampelopsis.readers import DOCUMENT_READERS
from ampelopsis.web import tls


class Advice(NamedTuple):
    """What to do, and the command that then takes the URL up again.

    A changed rule reopens what it refused, so then `crawl` is enough. Other failures need `retry`.
    """

    text: str
    then: Literal["retry", "crawl"] | None = "retry"


_LOGIN = "set login_url, basic_auth, extra_header or cookie_file"
_DOCUMENT = "|".join(f"is {re.escape(name)}," for name in DOCUMENT_READERS)
_OWNER = "Only the site's owner can mend that."

# The reasons, a pattern for the detail, and the advice. The first row that fits counts.
_TABLE: list[tuple[str, str, Advice]] = [
    ("connect http_error", "HTTP 407", Advice("The proxy wants a login: set proxy = http://USER:PASSWORD@HOST:PORT.")),
    ("connect", "the proxy answered HTTP 5", Advice("The proxy cannot reach the site. Check its name and port.")),
    ("connect", "the proxy answered", Advice("The proxy refuses this site. Set proxy to one that allows it.")),
    ("connect", "the proxy failed", Advice("Check the proxy's address and login, and that it reaches the site.")),
    ("connect", "", Advice("Check that the site is up, and the port.")),
    ("dns", "", Advice("Check the spelling of the name, and the network.")),
    (
        "timeout",
        "in the browser",
        Advice("Raise render_timeout, or set render = never in its [host:NAME] section."),
    ),
    (
        "timeout robots_unavailable",
        "Connection time|Failed to connect|Resolving timed",
        Advice("No connection was made in time. Check that the site is up, or raise connect_timeout."),
    ),
    ("timeout robots_unavailable", "timed out", Advice("The site is slow to answer. Raise timeout.")),
    ("tls", tls.BAD_CA_FILE, Advice("Set ca_file to a file of certificates in PEM form.")),
    ("tls", "private address", Advice("Set allow_private = true, or add the issuer's certificate to ca_file.")),
    (
        "tls",
        f"{tls.INCOMPLETE}|{tls.UNTRUSTED}",
        Advice("If you trust its issuer, set ca_file to a file with that certificate and those above it."),
    ),
    ("tls", f"{tls.EXPIRED}|{tls.NOT_YET_VALID}", Advice("Check this machine's clock, or ask the site to renew it.")),
    ("tls", f"{tls.WRONG_NAME}|{tls.UNKNOWN_NAME}", Advice("Seed the name that its certificate is for.", None)),
    ("tls", tls.NO_TLS, Advice("Seed its http:// URL.", None)),
    ("tls", tls.CLIENT_CERTIFICATE, Advice("Ampelopsis cannot send one.", None)),
    ("tls", tls.HUNG_UP, Advice("Check that the port is for https, or wait a while.")),
    ("tls", "", Advice(f"{_OWNER} If it also serves plain HTTP, seed its http:// URL.", None)),
    ("http_error", "only if you seed http://", Advice("Seed its https:// URL, or else that one.")),
    ("http_error", "HTTP 401", Advice(f"It needs a login, or another one: {_LOGIN}.")),
    (
        "http_error",
        "HTTP 403",
        Advice(f"If it needs a login, {_LOGIN}. If not, ask its owner to let this crawler in."),
    ),
    ("http_error", "HTTP (404|410)", Advice("There is no such page. Check the URL, or seed the home page.", None)),
    ("http_error", "HTTP 451", Advice("The site withholds it for legal reasons.", None)),
    ("http_error robots_unavailable", "HTTP 429", Advice("The site wants fewer requests. Raise delay, and wait.")),
    ("http_error", "HTTP (5|408|425)", Advice("The fault is the server's, and may pass. Wait a while.")),
    ("http_error", "", Advice("The server refuses the request. Check the URL, and any extra_header.")),
    ("robots_unavailable", "", Advice("A site is not crawled while its robots.txt fails. Wait until that works.")),
    (
        "robots",
        "",
        Advice(
            "The site asks crawlers to keep out. If it is yours, set robots_file in its [host:NAME] section.", "crawl"
        ),
    ),
    ("logged_out", "signing in failed", Advice("Check login_url, and that the site is up.", "crawl")),
    ("logged_out", "refused|after signing in", Advice("Check login_user, login_password and login_fields.", "crawl")),
    (
        "logged_out",
        "asks to sign in",
        Advice(
            "Renew the login, or set login_url. If you need no such page, leave it out with url_blacklist_rx.", "crawl"
        ),
    ),
    ("logged_out", "", Advice("Renew the login, or set login_url so that the crawl can sign in by itself.", "crawl")),
    ("http_error", "the login serves", Advice("This user may not see it. Sign in as another, or leave it.", None)),
    ("blocked", "", Advice("The site turns crawlers away. Ask its owner to let this one in.")),
    ("truncated", "close_notify", Advice("If max_retries is 0, raise it. If not, the page differs each time.")),
    ("truncated", "", Advice("The connection broke off, which may pass. Wait a while.")),
    ("bad_response", "redirect", Advice(_OWNER, None)),
    ("bad_response", "coding|body is not valid", Advice("Set accept_compressed = false.")),
    ("bad_response", "", Advice("Check that a web server is on that port, and whether it wants https://.", None)),
    ("redirect_loop", "", Advice(f"If it sends visitors to log in, {_LOGIN}.")),
    ("private_address", "", Advice("Set allow_private = true.", "crawl")),
    ("mime_type", "not a sitemap", Advice("Check the URL.", None)),
    (
        "mime_type",
        _DOCUMENT,
        Advice("To read it, set documents = true. To only store it, add its type to mime_whitelist.", "crawl"),
    ),
    ("mime_type", "", Advice("To store it, add its type to mime_whitelist.", "crawl")),
    ("too_large", "", Advice("Raise max_body_size.", "crawl")),
    ("url_too_long", "", Advice("Raise max_url_len.", "crawl")),
    ("too_deep", "", Advice("Raise max_depth.", "crawl")),
    ("page_limit", "", Advice("Raise page_limit.", "crawl")),
    ("too_many_links", "", Advice("Raise max_links.", "crawl")),
    ("trap", "", Advice("If it is no trap, set cut_traps = false.", "crawl")),
    ("nofollow", "", Advice("To follow it, set obey_nofollow = false.", "crawl")),
    ("action", "", Advice("If it is harmless, seed it. To follow all such links, set follow_actions = true.", "crawl")),
    ("filtered", "", Advice("Change that setting.", "crawl")),
]


def advice_for(reason: str, detail: str | None) -> Advice | None:
    """The advice that fits a URL's reason and detail, if there is any."""
    rows = (advice for reasons, cause, advice in _TABLE if reason in reasons.split() and re.search(cause, detail or ""))
    return next(rows, None)
