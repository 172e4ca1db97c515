"""The evidence on a session: a page that came well, and where the site sends those who are signed out."""

import re
from collections.abc import Callable
from functools import cached_property

from ampelopsis.config.settings import Settings
from ampelopsis.db.sign_ins import SignIns
from ampelopsis.model import Claim
from ampelopsis.policy import logins
from ampelopsis.policy.outcomes import Outcome, Response
from ampelopsis.web import http
from ampelopsis.web.urls import target_of
from ampelopsis.workers.download.login.errands import Answer, Errand, Visit, visit

# It reads this many pages in search of one that offers to sign out.
PAGES_TO_READ = 5
# It looks where this many redirects lead, and after that only at a target to which a second URL is sent.
EAGER_REDIRECTS = 20
MAX_HOPS = 5
MAX_TARGETS = 1000
# It spares most pages a second reading.
_SIGN_OUT_LINK = re.compile(rb">\s*(?:log|sign) ?out\s*</(?:a|button)>", re.IGNORECASE)


class Witness:
    def __init__(self, host_id: int, settings: Settings, sign_ins: SignIns, may_request: Callable[[str], bool]) -> None:
        self._host_id, self._settings, self._sign_ins, self._may_request = host_id, settings, sign_ins, may_request
        self.url: str | None = None
        # What shows that the page is only for those who are signed in. Such a one is kept.
        self._offers_sign_out = self._is_private = False
        # The last page that it read offers to sign in, and none has offered to sign out.
        self.seems_for_visitors = False
        self._pages_read = self._followed = 0
        # The targets of redirects: whether each leads to signing in, or None if it has only been seen.
        self._is_gate: dict[str, bool | None] = {}

    def note(self, claim: Claim, response: Response, outcome: Outcome) -> None:
        """Is told of a page that came well."""
        if self._offers_sign_out or self._is_private or claim.role != "page" or "#" in claim.url:
            return
        self.url = claim.url
        if self._pages_read < PAGES_TO_READ and outcome.media_type in http.HTML and not outcome.rendered:
            self._pages_read += 1
            page = Answer(claim.url, response, outcome).page
            self._offers_sign_out = page.offers_sign_out
            self.seems_for_visitors = page.offers_sign_in and not page.offers_sign_out
            if self._offers_sign_out:
                self._sign_ins.keep_witness(self._host_id, claim.id)

    @cached_property
    def _earlier_url(self) -> str | None:
        """The witness of an earlier lease or run. Without it, a visitor's pages could pass for changes."""
        return None if self._settings.logged_out_rx else self._sign_ins.earlier_witness(self._host_id)

    def add_gate(self, url: str) -> None:
        """Is told of a page to sign in at. A home page that has the form is a gate only if a redirect shows it."""
        if target_of(logins.place_of(url)) != "/" and "?" not in url:
            self._is_gate[url] = True

    def sign_of_logout(self, url: str, response: Response, outcome: Outcome) -> str | None:
        if outcome.location and self._is_gate.get(place := logins.place_of(outcome.location)):
            return f"it redirects to {place}"
        return logins.sign_of_logout(self._settings, url, response, outcome)

    def doubts(self, claim: Claim, response: Response, outcome: Outcome) -> bool:
        """Whether a response that does not ask to sign in may yet be what the site tells those who are signed out."""
        if outcome.body is not None:
            knows_better = bool(self._offers_sign_out or self._earlier_url)
            return knows_better and self._is_for_visitors(Answer(claim.url, response, outcome))
        if not outcome.location:
            is_denied = response.status == 403 or (response.status in (404, 410) and bool(claim.stored_copy))
            return is_denied and bool(self.url and outcome.verdict and outcome.verdict.reason == "http_error")
        place = logins.place_of(outcome.location)
        if claim.stored_copy:
            return True
        if place in self._is_gate:
            return self._is_gate[place] is None
        if len(self._is_gate) >= MAX_TARGETS:
            self._is_gate = {each: known for each, known in self._is_gate.items() if known}
        self._is_gate[place] = None
        if logins.leads_back(outcome.location, claim.url):
            return True
        is_respelt = target_of(outcome.location).rstrip("/") == target_of(claim.url).rstrip("/")
        is_near = outcome.location.split("/")[:3] == claim.url.split("/")[:3]
        has_session = bool(self._settings.login_url or self._settings.cookie_file)
        return has_session and is_near and not is_respelt and self._followed < EAGER_REDIRECTS

    def _is_for_visitors(self, answer: Answer) -> bool:
        if answer.outcome.media_type not in http.HTML or _SIGN_OUT_LINK.search(answer.outcome.body or b""):
            return False
        page = answer.page
        return page.offers_sign_in and not page.offers_sign_out

    def follow(self, location: str) -> Errand[str | None]:
        """Looks where a redirect leads. Returns a sign if that is a page to sign in at."""
        place, sign = logins.place_of(location), None
        url: str | None = location
        self._followed += 1
        for _ in range(MAX_HOPS):
            if sign or not (url and self._may_request(url)):
                break
            answer = yield from visit(self._settings, Visit(url))
            sign, url = self.sign_of_logout(*answer), answer.outcome.location
        self._is_gate[place] = bool(sign)
        return sign and f"it redirects to {place}"

    def ask(self, thoroughly: bool, was_refused: bool = False) -> Errand[bool | None]:
        """Requests the page again. Returns whether the session is alive, or None if the page cannot tell.

        A page that comes well proves nothing if strangers get it too. Asked `thoroughly`, it tries that.
        """
        if not thoroughly and (is_alive := (yield from self.ask_earlier())) is not None:
            return is_alive
        if not (url := self.url):
            return None
        answer = yield from visit(self._settings, Visit(url))
        if self._is_refused(answer):
            return False
        if answer.outcome.verdict or answer.outcome.location:
            self.url, self._offers_sign_out, self._is_private, self._pages_read = None, False, False, 0
            return None
        if answer.page.offers_sign_out:
            self._offers_sign_out = True
            return True
        if self._offers_sign_out:
            return False
        self._is_private |= was_refused
        if thoroughly and not self._is_private:
            self._is_private = self._is_refused((yield from visit(self._settings, Visit(url, anonymous=True))))
        return self._is_private or None

    def ask_earlier(self) -> Errand[bool | None]:
        """As `ask`, of the earlier witness, while there is none as good. The site may have changed since."""
        if self._offers_sign_out or self._is_private or not (url := self._earlier_url):
            return None
        if self._may_request(url):
            answer = yield from visit(self._settings, Visit(url))
            if self._is_refused(answer) or self._is_for_visitors(answer):
                return False
            if answer.page.offers_sign_out:
                self.url, self._offers_sign_out = url, True
                return True
        self._earlier_url = None
        return None

    def _is_refused(self, answer: Answer) -> bool:
        verdict = answer.outcome.verdict
        is_forbidden = answer.response.status == 403 and verdict is not None and verdict.reason == "http_error"
        return is_forbidden or bool(self.sign_of_logout(*answer))
