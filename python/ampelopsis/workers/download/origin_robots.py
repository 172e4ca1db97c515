"""Getting an origin's robots.txt, and what follows if that fails."""

import hmac
import os

from ampelopsis.config.settings import LOGINS, Settings
from ampelopsis.db.records.fetching import RobotsFile
from ampelopsis.model import Claim, Verdict
from ampelopsis.policy import outcomes, scope
from ampelopsis.policy.outcomes import Response
from ampelopsis.policy.politeness import retry_wait
from ampelopsis.web import http, robots
from ampelopsis.web.urls import normalize

MAX_HOPS = 5
MAX_SITEMAPS = 1000
USUAL_SITEMAP = "/sitemap.xml"
KEEP_RULES = 86400.0
KEEP_FAILURE = 600.0
_CODED_LIMIT = 20_000_000
_UNREACHABLE = ("dns", "connect", "tls")
# Statuses that speak of our login or proxy password, and not of the site's wishes.
_WANTS_LOGIN = (401, 407)
_LOGIN_KEY = os.urandom(16)


def body_limit(status: int, headers: dict[str, str]) -> int | None:
    if not 200 <= status < 300:
        return None
    return _CODED_LIMIT if "content-encoding" in headers else robots.MAX_SIZE


class OriginRobots:
    """The robots.txt of one scheme and host.

    Until `expires` it has `rules`, or a `verdict` for every URL of its origin. Then it needs a request.
    """

    def __init__(self, host_id: int, scheme: str, host: str, settings: Settings) -> None:
        self._host_id, self._scheme, self._settings = host_id, scheme, settings
        self.home = self.next_url = f"{scheme}://{host}/robots.txt"
        self._hops = 0
        self.text: str | None = None
        # Set while the rules stand in for a file that our login could not get.
        self._refused_login: str | None = None
        self._failures = 0
        self.rules: robots.Robots | None = None
        self.verdict: Verdict | None = None
        self.expires = float("-inf")
        self.fetching = False
        # Set when https has failed for a seed that named no scheme.
        self.no_https: Verdict | None = None

    def restore(
        self, now: float, age: float, failures: int, text: str | None, reason: str | None, detail: str | None
    ) -> None:
        """Takes over what the database has from an earlier lease."""
        self._failures = failures
        if text is not None:
            self.adopt(text, now - age)
            if detail:
                self._keep_briefly(now - age if detail == self._login_mark() else float("-inf"))
        elif reason:
            self.verdict, self.expires = Verdict(reason, detail), now - age + KEEP_FAILURE

    def adopt(self, text: str, now: float) -> None:
        """Makes this text the origin's rules."""
        self.rules = robots.parse(text)
        self.text, self.verdict, self._refused_login = self.rules.text, None, None
        self._failures, self.expires = 0, now + KEEP_RULES

    def _keep_briefly(self, now: float) -> None:
        """Lets the rules hold for minutes, and only for this process with this login."""
        self._refused_login, self.expires = self._login_mark(), now + KEEP_FAILURE + self._settings.delay

    def _login_mark(self) -> str:
        """Differs when the login does. Its key is never stored, so it gives no password away."""
        login = [getattr(self._settings, name) for name in LOGINS], self._settings.proxy_url
        return hmac.digest(_LOGIN_KEY, repr(login).encode(), "sha256").hex()[:16]

    def sitemaps(self, guess: bool) -> list[tuple[str, bool]]:
        """The sitemaps that it names or else, with `guess`, the usual one; and for each whether it is a guess."""
        if not self.rules:
            return []
        if named := list(filter(None, (normalize(line, self.home) for line in self.rules.sitemaps[:MAX_SITEMAPS]))):
            return [(url, False) for url in named]
        usual, settings = self.home.removesuffix("/robots.txt") + USUAL_SITEMAP, self._settings
        is_refused = self.rules.refusal(USUAL_SITEMAP) or scope.refusal(settings, usual, 0, "sitemap")
        return [(usual, True)] if guess and not is_refused and settings.max_depth != 0 else []

    def record(self) -> RobotsFile:
        reason, detail = self.verdict or (None, self._refused_login)
        return RobotsFile(self._host_id, self._scheme, self._failures, self.text, reason, detail)

    def learn(self, response: Response, claim: Claim, reached: bool) -> tuple[Verdict, float] | None:
        """Takes in the answer to `next_url`. Returns the failure and a wait if it is to be asked again."""
        url, hops, now = self.next_url, self._hops, response.finished
        self.next_url, self._hops, self.fetching = self.home, 0, False
        status, error = response.status or 0, response.error
        if status in http.REDIRECTS and hops < MAX_HOPS and (target := outcomes.location(response, url)):
            self.next_url, self._hops = target, hops + 1
            return None
        if 200 <= status < 300 and (not error or error.reason == "too_large"):
            body = outcomes.decoded(response, _CODED_LIMIT)
            if isinstance(body, bytes):
                self.adopt(robots.to_text(body), now)
                return None
            error = body
        elif status in _WANTS_LOGIN:
            self.adopt(self.text or "", now)
            self._keep_briefly(now)
            return None
        elif 300 <= status < 500 and status != 429:
            self.adopt("", now)
            return None
        elif status >= 429:
            body = outcomes.decoded(response, 100_000)
            error = outcomes.challenge(status, response.headers, body) or outcomes.http_error(status)
        assert error

        if self.text is not None:
            self.adopt(self.text, now)  # RFC 9309 lets an old copy serve while the file is unreachable.
            return None
        # A login must not be sent in the clear because somebody broke the https connection.
        if claim.guessed and claim.seed and not (status or hops or self._settings.has_login or error.reason == "dns"):
            self.no_https = error
            return None
        self._failures += 1
        # A name that has never resolved is most likely mistyped, and a host that has never answered dead.
        retries = 0 if claim.role == "probe" else self._settings.max_retries
        if error.reason in ("dns", "timeout") and not reached:
            retries = min(retries, 1)
        if self._failures <= retries and response.may_pass and error.reason != "blocked":
            wait = retry_wait(self._settings, self._failures - 1)
            wait = min(wait, 1.0) if error.reason == "dns" and not reached else wait
            return error, max(wait, http.retry_after(response.headers) or 0.0)
        if hops and error.reason == "private_address":
            error = Verdict(error.reason, f"its robots.txt redirects to {url}: {error.detail}")
        elif hops or error.reason not in (*_UNREACHABLE, "private_address", "blocked"):
            error = Verdict("robots_unavailable", f"{url} could not be read: {error.detail}")
        self.verdict, self._failures, self.expires = error, 0, now + KEEP_FAILURE
        return None
