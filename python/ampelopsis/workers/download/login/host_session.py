"""A host's session. That it has ended is the host's state, and never a page's.

A response that asks us to sign in is not recorded. Its claim is put back, and no page is requested while an errand
finds out how the session stands: it asks again for a *witness*, a page that came well, and signs in if need be. Then
that claim is repeated alone. This *trial* is final, so each errand settles a claim:

    the trial comes well                    the session had ended, and the crawl goes on
    refused, but the session is proven      the page is not for this user: http_error
    refused, and nothing proves the session logged_out; a few in a row stop the host

A host is also stopped when the witness is refused and we cannot sign in. In no case is a stored page lost.
"""

import logging
from collections.abc import Callable
from hashlib import sha256

from ampelopsis.config.settings import Settings
from ampelopsis.db.sign_ins import SignIns
from ampelopsis.model import Claim, Verdict
from ampelopsis.policy import logins
from ampelopsis.policy.outcomes import Outcome, Response
from ampelopsis.policy.politeness import MAX_PAUSE, Pace, retry_wait
from ampelopsis.web.urls import domain_of, host_of
from ampelopsis.workers.download.host_clients import HostClients
from ampelopsis.workers.download.login.errands import Errand, Pause, Step
from ampelopsis.workers.download.login.sign_in import SignIn, SignInResult
from ampelopsis.workers.download.login.witness import Witness

log = logging.getLogger(__name__)

MAX_REFUSALS = 3
# How often it looks whether another host has finished signing in to the same account.
TURN_SECONDS = 0.2


class HostSession:
    """Lasts as long as the lease. The next holder has the cookies, and the result of the sign-in."""

    def __init__(
        self,
        host_id: int,
        host: str,
        settings: Settings,
        clients: HostClients,
        pace: Pace,
        sign_ins: SignIns,
        *,
        may_request: Callable[[str], bool],
        has_browser: bool,
        is_own_login: bool,
    ) -> None:
        """`is_own_login` if the login is in the host's own section, and so is meant for it wherever login_url is."""
        self._host_id, self._host, self._settings = host_id, host, settings
        self._clients, self._pace, self._sign_ins, self._has_browser = clients, pace, sign_ins, has_browser
        self._witness = Witness(
            host_id, settings, sign_ins, lambda url: may_request(url) and not sign_ins.is_action(url)
        )
        login_url = settings.login_url
        # Else it is in [root] and names another site, so it may not be meant for this host.
        self._is_meant = self._signs_in_first = bool(
            login_url and (is_own_login or domain_of(host_of(login_url)) == domain_of(host))
        )
        self._account = sha256(f"{login_url}\n{settings.login_user}".encode()).hexdigest()
        # The last sign-in may have been with a wrong password, so there must be no other.
        self._is_unsure = False
        self._is_proven = False
        self._may_warn = bool(self._is_meant or settings.cookie_file) and not settings.logged_out_rx
        self._refusals = 0
        self.errand: Errand[None] | None = None
        # The errand's next step; or, while that is None, what came of its last.
        self._step: Step | None = None
        self._reply: object = None
        # The claim whose next response is final, and the one whose redirect has been followed.
        self.trial: int | None = None
        self._followed: int | None = None
        self.needs_browser = False

    def admits(self, claim: Claim, active: dict[int, Claim]) -> bool:
        """Whether a claim may be requested now. If we must sign in first, it starts that errand."""
        if self._signs_in_first and claim.role != "probe":
            self._signs_in_first = False
            self.errand = self._sign_in_first(claim)
        return self.errand is None and self.trial not in active

    def review(self, claim: Claim, response: Response, outcome: Outcome) -> Outcome | None:
        """Returns what to record of a response; or None if the claim is to be repeated after an errand."""
        if is_trial := claim.id == self.trial:
            self.trial = None
        if not self._watches(claim, response):
            return outcome
        sign = self._witness.sign_of_logout(claim.url, response, outcome)
        if not sign and not self._witness.doubts(claim, response, outcome):
            if not (outcome.verdict or outcome.location):
                self._witness.note(claim, response, outcome)
                self._refusals = 0
                self._warn_if_visitor(claim.url)
            return outcome
        can_check = self._settings.login_url or self._witness.url or not sign
        is_final = is_trial and (sign or not outcome.location or self._followed == claim.id)
        if self._pace.gave_up:
            return Outcome(claim.role, self._pace.gave_up)
        if self.errand or (can_check and not is_final):
            self.errand = self.errand or self._check(claim, sign, outcome.location)
            return None
        return Outcome(claim.role, self._refused(sign), retry_after=outcome.retry_after) if sign else outcome

    def _warn_if_visitor(self, url: str) -> None:
        """Sites give visitors cookies too, and some show members the link to sign in: only the user can tell."""
        if self._may_warn and self._witness.seems_for_visitors and not self._is_proven:
            self._may_warn = False
            log.warning(
                "The login may not have worked: %s offers to sign in, and not to sign out. "
                "To settle it, set logged_out_rx to words that only a visitor gets.",
                logins.place_of(url),
            )

    def _watches(self, claim: Claim, response: Response) -> bool:
        if claim.role == "probe" or claim.is_guessed_sitemap or self._clients.withholds_login(claim.url):
            return False
        # The page to sign in at is a page too.
        is_in_danger = response.status == 401 or (claim.stored_copy and response.status != 200)
        return bool(is_in_danger) or not logins.is_sign_in_url(self._settings, claim.url)

    def _refused(self, sign: str) -> Verdict:
        if self._is_proven:
            return Verdict("http_error", f"{sign}, though the login serves for other pages")
        self._refusals += 1
        self._is_unsure = True
        if self._refusals >= MAX_REFUSALS:
            self._stop(f"one page after another asks to sign in ({sign})")
        return Verdict(
            "logged_out", f"it asks to sign in{' even after signing in' * bool(self._settings.login_url)}: {sign}"
        )

    def _stop(self, why: str) -> None:
        self._pace.gave_up = Verdict("logged_out", f"the host was stopped, since {why}")
        log.warning("%s: %s. Its stored pages are kept.", self._host, self._pace.gave_up.detail)

    # Errands

    def next_step(self) -> Step | None:
        """Returns the errand's step that is due, or None if the errand has ended."""
        if self.errand and self._step is None:
            try:
                self._step = self.errand.send(self._reply)
            except StopIteration:
                self.errand = None
            self._reply = None
        return self._step

    def step_ended(self, reply: object) -> None:
        self._step, self._reply = None, reply

    def _sign_in_first(self, claim: Claim) -> Errand[None]:
        if (yield from self._sign_in(again=False)):
            self.trial = claim.id
            if not self._is_proven and (yield from self._witness.ask_earlier()) is False:
                self._give_up_account("pages are those for visitors even after signing in")

    def _check(self, claim: Claim, sign: str | None, location: str | None) -> Errand[None]:
        """Finds out whether the session has ended, and if it has, signs in or stops the host."""
        self.trial = claim.id
        if location and not sign:
            self._followed = claim.id
            sign = yield from self._witness.follow(location)
        is_alive = yield from self._witness.ask(thoroughly=bool(sign))
        self._is_proven = is_alive is True
        if is_alive or (is_alive is None and not sign):
            return
        if not self._settings.login_url:
            if is_alive is False:
                self._stop(f"the session has ended{f' ({sign})' * bool(sign)}")
        elif is_alive is None and self._is_unsure:
            self._give_up_account(f"pages ask to sign in even after signing in ({sign})")
        elif (yield from self._sign_in(again=True)) and is_alive is False and not self._is_proven:
            is_alive = yield from self._witness.ask(thoroughly=False, was_refused=True)
            self._is_proven = is_alive is True
            if is_alive is False:
                self._give_up_account("pages ask to sign in even after signing in")

    def _give_up_account(self, why: str) -> None:
        if self._is_meant:
            self._sign_ins.end(self._host_id, self._account, "refused", why)
        self._stop(why)

    def _sign_in(self, again: bool) -> Errand[bool]:
        """Returns whether it did sign in. One host at a time may try an account, and none after it was refused."""
        settings = self._settings
        for tries in range(settings.max_retries + 1):
            while (turn := self._sign_ins.begin(self._host_id, self._account, again)).state == "wait":
                yield Pause(TURN_SECONDS)
            if turn.state == "refused":
                self._stop(turn.detail or "")
            if turn.state != "go":
                self._is_unsure = turn.state == "unsure"
                return False
            result = yield from self._try_once()
            is_in = result.kind in ("accepted", "unsure")
            why = f"{'the login was refused' if result.kind == 'refused' else 'signing in failed'}: {result.detail}"
            # A password that got no answer may have been wrong, unless it has served before.
            is_barred = result.kind == "refused" or (result.kind == "lost" and not again)
            stored = "refused" if is_barred else result.kind if is_in else None
            self._sign_ins.end(self._host_id, self._account, stored, why if is_barred else None)
            self._is_unsure, self._is_proven = result.kind == "unsure", result.is_proven
            self.needs_browser = result.kind == "browser"
            if is_in or self.needs_browser:
                return is_in
            wait = max(retry_wait(settings, tries), result.retry_after or 0.0)
            if is_barred or not result.may_pass or wait > MAX_PAUSE or tries == settings.max_retries:
                self._stop(why)
                break
            yield Pause(wait)
        return False

    def _try_once(self) -> Errand[SignInResult]:
        # With an old session's cookie the site may show no form, or go on as another user.
        self._clients.main.reset_cookies()
        attempt = SignIn(self._settings, self._has_browser)
        result = yield from attempt.run()
        if attempt.form_url:
            self._witness.add_gate(attempt.form_url)
        return result
