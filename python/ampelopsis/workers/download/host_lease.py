"""One leased host: its claims, its clock and its robots.txt."""

import logging
from base64 import b64decode
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING

from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import FORM_LOGIN, Settings
from ampelopsis.db.records.fetching import FetchResult, HostAccess, HostClaims, HostReport, LeasedHost, Want
from ampelopsis.db.records.offers import Offer
from ampelopsis.db.sign_ins import SignIns
from ampelopsis.model import Claim, Role, Verdict
from ampelopsis.policy import scope
from ampelopsis.policy.order import Steered
from ampelopsis.policy.outcomes import Outcome, Response
from ampelopsis.policy.politeness import MAX_PAUSE, Pace, retry_wait
from ampelopsis.policy.steering import Functions, Steering
from ampelopsis.store.bodies import Dictionary
from ampelopsis.web import robots
from ampelopsis.web.http import REDIRECTS, conditions, retry_after, without_cookie_values
from ampelopsis.web.urls import domain_of, host_of, scheme_of, target_of
from ampelopsis.workers.download.host_clients import HostClients
from ampelopsis.workers.download.origin_robots import OriginRobots
from ampelopsis.workers.download.result_batch import ResultBatch

if TYPE_CHECKING:
    from ampelopsis.workers.download.login.host_session import HostSession

log = logging.getLogger(__name__)

# A lease claims URLs for this many seconds ahead, so that newer, better ones do not wait long.
CLAIM_SECONDS = 0.6
# In any order but breadth first, the last page's links often belong at the very front.
LATE_CLAIM_SECONDS = 0.08
MAX_CLAIMS = 400
# A URL that was claimed when this many workers died is worked on alone.
SUSPECT_STRIKES = 2


def settings_for(host: LeasedHost, rules: Rulebook) -> Settings:
    """An archive's host is in scope, but the user did not name it, so the logins in [root] are not for it."""
    imported = host.seed_name == host.name and not host.trusted
    return rules.for_requests(host.name, None if imported else host.seed_name)


def _login_for(host: LeasedHost, settings: Settings, rules: Rulebook) -> Settings:
    """A host that match_domain brought in shares the cookies of a form login on its domain, and so its session."""
    shared = rules.for_host(host.name, host.seed_name)
    if host.seed_name or settings.login_url or not shared.login_url:
        return settings
    is_shared = shared.match_domain and domain_of(host_of(shared.login_url)) == domain_of(host.name)
    return replace(settings, **{name: getattr(shared, name) for name in FORM_LOGIN}) if is_shared else settings


class HostLease:
    """What a downloader knows of a host while it alone may fetch from it."""

    def __init__(
        self, host: LeasedHost, settings: Settings, rules: Rulebook, results: ResultBatch, hooks: Functions, now: float
    ) -> None:
        self.id, self.name, self.settings = host.id, host.name, settings
        self._page_limit = rules.own(host.name, host.seed_name, "page_limit")
        self._host, self._rules = host, rules
        self._results = results
        if host.dictionary:
            results.packer.adopt(host.id, Dictionary(host.dictionary[0], b64decode(host.dictionary[1])))
        self._reached = host.reached
        self._named = host.seed_name is not None
        self._guards_actions = rules.guards_actions(host.name, host.seed_name)
        self._hides_cookies = rules.is_behind_login(host.name, host.seed_name)
        self.access = HostAccess(host.trusted, host.seeded_over_http)
        self.clients = HostClients(settings, host.name, self.access)
        self.pace = Pace(settings, now + host.wait, host.backoff, host.trouble)
        self.pace.gave_up = Verdict(*host.gave_up) if host.gave_up else None
        self.login = _login_for(host, settings, rules)
        self.session: HostSession | None = None
        self._stored_robots = host.robots or {}
        self._robots: dict[str, OriginRobots] = {}
        self.robots_size = sum(map(len, self.robots_texts))
        # Whether to try /sitemap.xml. A caller that fetches for itself gets only the URLs that it has led to.
        self.guesses_sitemap = True
        self._steering = Steering(settings, hooks, host.state)
        # Claims that needed no request since the last that did.
        self._settled = 0

        # Claims that have yet to be requested, and those that have been, by id.
        self.waiting: deque[Claim] = deque()
        self.active: dict[int, Claim] = {}
        self.requests = 0
        self.has_requested = False
        # It has answered its latest request.
        self.is_responsive = False
        # Its IP address, once that is known. It stays None if address_rate does not apply.
        self.address: str | None = None
        self._waits_for_address = False
        # A request has been started but is still connecting; the delay counts from when it leaves.
        self.unsent = False
        # The database had no more URLs for it.
        self.drained = False
        # It starts no more requests, and is given back when the last has ended.
        self.retiring = False
        self.needs_browser = False
        # The database has yet to hear of something.
        self.changed = False
        self.since = self.last_busy = now

    def close(self) -> None:
        self.clients.close()
        self._results.packer.forget(self.id)

    # Its session

    def watch_session(self, sign_ins: SignIns, has_browser: bool) -> None:
        """Makes it notice when it is signed out, if it has a login."""
        if self.login.authenticates:
            from ampelopsis.workers.download.login.host_session import HostSession

            self.session = HostSession(
                *(self.id, self.name, self.login, self.clients, self.pace, sign_ins),
                may_request=self._may_request,
                has_browser=has_browser,
                is_own_login=bool(self._rules.own(self.name, self._host.seed_name, "login_url")),
            )

    def _may_request(self, url: str) -> bool:
        """Whether a URL that is no claim may be looked at."""
        origin = self._robots.get(scheme_of(url))
        if host_of(url) != self.name or not (origin and origin.rules) or self.clients.withholds_login(url):
            return False
        refusal = scope.refusal(self.settings, url, 0, seed=True) or scope.action(url)
        return not (refusal or origin.rules.refusal(target_of(url)))

    @property
    def has_errand(self) -> bool:
        return self.session is not None and self.session.errand is not None

    def put_back(self, claim: Claim, response: Response, is_first: bool) -> None:
        """Lines up again a claim whose response said, or may say, that we are signed out. Nothing is recorded."""
        self._end_claim(claim, response, Outcome(claim.role, retry_after=retry_after(response.headers)))
        self.waiting.insert(0 if is_first else 1, claim)
        if self.retiring:
            self.retire()

    def errand_answered(self, response: Response) -> None:
        self._keep_cookies(response, rendered=True)
        self.changed = True
        if response.status:
            self.pace.answered(response.sent, response.finished)
        if wait := retry_after(response.headers):
            self.pace.hold(response.finished + min(wait, MAX_PAUSE))

    # Claims

    def want(self, now: float) -> Want:
        """How many more URLs to claim. Even with none wanted, urgent ones come."""
        ahead = CLAIM_SECONDS if self.settings.download_preference == "breadth" else LATE_CLAIM_SECONDS
        target = min((int(ahead / max(self.pace.interval, 1e-6)) or 1) + self._settled, MAX_CLAIMS)
        if ahead == LATE_CLAIM_SECONDS and self.pace.next_start > now + ahead:
            target, self.drained = 0, False
        is_idle = not (self.active or self.waiting)
        if self.pace.gave_up or (is_idle and any(each.verdict for each in self._robots.values())):
            target = MAX_CLAIMS
        elif not self.pace.delay:
            target = max(target, min(self.settings.max_conn_per_host, MAX_CLAIMS))
        return Want(self.id, 0 if len(self.waiting) > target * 0.75 else target - len(self.waiting), self._page_limit)

    def take(self, claimed: HostClaims, now: float) -> None:
        """Lines up new claims. One that the order, the URL policy or a parameter rule decides goes straight back."""
        if claimed.cookies:
            self.clients.main.adopt_cookies(claimed.cookies, self._results.batch.cookies)
        if not claimed.urls:
            return
        self._steering.learned, self.last_busy = claimed.ignored, now
        urgent: list[Claim] = []
        for claim in [Claim(**fields) for fields in claimed.urls]:
            if claim.unscored and claim.strikes >= SUSPECT_STRIKES:  # It may be what kills the user's code.
                self.waiting.append(claim)
            elif steered := self._steering.score(claim) if claim.unscored else self._steering.cleaned(claim):
                self._settle(claim, steered)
            else:
                self._settled = 0
                (urgent if claim.urgent else self.waiting).append(claim)
        self.waiting.extendleft(reversed(urgent))

    def score_next(self) -> None:
        """Gives the first waiting claim, a suspect, its place in the order."""
        claim = self.waiting.popleft()
        self._settle(claim, self._steering.score(claim))

    def _settle(self, claim: Claim, steered: Steered) -> None:
        score, verdict, instead = steered
        redirect = self._results.offer_redirect(self.id, claim, instead, self._onward_role(claim)) if instead else None
        self._settled += verdict is not None
        state, (reason, detail) = verdict.state if verdict else "queued", verdict or (None, None)
        self._add(FetchResult(self.id, claim.id, state, reason, detail, redirect=redirect, score=score))

    def next_claim(self, now: float) -> tuple[Claim, OriginRobots] | None:
        """Settles claims that need no request, and returns the first that does, or that needs robots.txt."""
        while self.waiting:
            claim = self.waiting[0]
            origin = self._robots_of(claim.url, now)
            if claim.unscored:
                return claim, origin
            verdict = scope.refusal(self.settings, claim.url, claim.depth, claim.role, claim.seed)
            if self._guards_actions and not claim.is_users_own:
                verdict = verdict or scope.action(claim.url, claim.is_action)
            verdict = verdict or self.clients.main.refusal or self.pace.gave_up
            if claim.expired:
                verdict = Verdict("expired", "its deadline passed before its turn came")
            if not verdict and claim.hops > scope.MAX_REDIRECTS:
                verdict = Verdict("redirect_loop", f"more than {scope.MAX_REDIRECTS} redirects in a row")
            if not verdict and claim.guessed and claim.seed and origin.no_https:
                verdict = origin.no_https
                self._results.batch.fall_backs.append(claim.id)
            if not verdict and now < origin.expires:
                line = origin.rules and origin.rules.refusal(target_of(claim.url))
                verdict = Verdict("robots", line) if line else origin.verdict
            if not verdict:
                return claim, origin
            self.waiting.popleft()
            self._add(FetchResult(self.id, claim.id, verdict.state, *verdict))
        return None

    def _add(self, result: FetchResult) -> None:
        self._results.batch.results.append(result)
        self.changed = True

    def conditions(self, claim: Claim) -> list[str]:
        """Headers that ask for the page only if it has changed. They do not for a rendered page or a POST."""
        copy, render = None if claim.post else claim.stored_copy, self.settings.render
        if copy and (not copy["rendered"] if render == "never" else render == "auto" and copy["rendered"] is False):
            return conditions(copy["head"])
        return []

    def runway(self, now: float) -> float:
        """Seconds until it could start a request and has no URL for it."""
        return max(self.pace.next_start - now, 0.0) + len(self.waiting) * self.pace.interval

    # robots.txt

    @property
    def robots_texts(self) -> list[str]:
        """The robots.txt files that it holds in memory."""
        stored = [each["text"] for each in self._stored_robots.values()]
        return [text for text in (*stored, *(each.text for each in self._robots.values())) if text]

    def _robots_of(self, url: str, now: float) -> OriginRobots:
        scheme = scheme_of(url)
        origin = self._robots.get(scheme)
        if origin is None:
            origin = self._robots[scheme] = OriginRobots(self.id, scheme, self.name, self.settings)
            if self.settings.robots_file:
                origin.adopt(robots.read_file(self.settings.robots_file), float("inf"))
            elif scheme in self._stored_robots:
                origin.restore(now, **self._stored_robots.pop(scheme))
            self._obey(origin, offer_sitemaps=bool(self.settings.robots_file), guess=not self._reached)
        return origin

    def _obey(self, origin: OriginRobots, offer_sitemaps: bool, guess: bool) -> None:
        self.pace.obey(max((each.rules.crawl_delay for each in self._robots.values() if each.rules), default=0.0))
        offers = self._results.batch.offers
        for url, guessed in origin.sitemaps(guess and self.guesses_sitemap) if offer_sitemaps else ():
            offers.add(Offer(url, offers.site(host_of(url)), 0, role="sitemap", found_on_host=self.id, guessed=guessed))

    def robots_answered(self, origin: OriginRobots, claim: Claim, response: Response) -> None:
        """Takes in the response to a request for robots.txt, which was made for the sake of `claim`."""
        self._keep_cookies(response)
        if retry := origin.learn(response, claim, self._reached):
            failure, wait = retry
            self.pace.hold(response.finished + wait)
            if self._named:
                log.info("%s: %s. Trying again in %g s.", origin.home, failure.detail, wait)
        elif response.status:
            self.pace.answered(response.sent, response.finished)
            if response.status in REDIRECTS and (asked := retry_after(response.headers)):
                self.pace.hold(response.finished + asked)
        self.changed = True
        is_refused = origin.verdict is not None and origin.verdict.state == "skipped"
        if origin.next_url == origin.home and not origin.no_https and not is_refused:
            record = origin.record()
            self._results.batch.robots[self.id, record.scheme] = record
            self._results.bytes += len(record.body or "")
            self.robots_size = sum(map(len, self.robots_texts))
            self._obey(origin, offer_sitemaps=claim.role not in ("probe", "asset"), guess=claim.role == "page")

    # Responses

    def answered(self, claim: Claim, response: Response, outcome: Outcome) -> FetchResult:
        """Ends a claim: moves the host's clock, decides on a retry, and adds the result to the batch."""
        self._end_claim(claim, response, outcome)
        retry_in = redirect = None
        if outcome.verdict and response.status in (401, 403) and self.clients.withholds_login(claim.url):
            hint = f"; the login is sent over plain HTTP only if you seed http://{self.name}"
            outcome = outcome._replace(verdict=Verdict(outcome.verdict.reason, f"{outcome.verdict.detail}{hint}"))
        # A link to another site is asked about once, unless that site says when to come back.
        is_once = claim.role == "probe" and not (self._named or outcome.retry_after or response.status == 429)
        may_retry = claim.tries < self.settings.max_retries and not is_once and not self.pace.gave_up
        if outcome.verdict and outcome.may_pass and may_retry:
            wait = 0.0 if response.unconfirmed and not claim.tries else retry_wait(self.settings, claim.tries)
            retry_in = max(wait, outcome.retry_after or 0.0)
        if outcome.location:
            link = response.links[0] if response.links else None
            redirect = self._results.offer_redirect(
                self.id, claim, outcome.location, self._onward_role(claim), link, outcome.retry_after
            )
        return self._results.add_response(self.id, claim, response, outcome, retry_in=retry_in, redirect=redirect)

    def _onward_role(self, claim: Claim) -> Role:
        """What a redirect's target is offered as. A probe or an asset may leave the scope only if the rules say so."""
        if claim.role == "sitemap" or (claim.role == "asset" and self._rules.stores_assets):
            return claim.role
        return "probe" if self.settings.check_external and not claim.seed else "page"

    def leave_to_browser(self, claim: Claim, response: Response) -> None:
        """Records the attempt, and gives the host up to a driver, which fetches this page again."""
        self._end_claim(claim, response, Outcome(claim.role))
        self._results.add_deferred(self.id, claim, response, "it is left to a browser")
        self.needs_browser = True
        self.retire()

    def _end_claim(self, claim: Claim, response: Response, outcome: Outcome) -> None:
        del self.active[claim.id]
        self.changed = True
        self._keep_cookies(response, bool(outcome.rendered))
        if self._hides_cookies and response.head:  # A session's cookie is as good as the password.
            response.head = without_cookie_values(response.head)
        if outcome.retry_after:
            self.pace.hold(response.finished + outcome.retry_after)
        if not outcome.trouble:
            self._reached = True
            self.pace.answered(response.sent, response.finished)
            return
        assert outcome.verdict
        if outcome.overloaded:
            self.pace.overloaded()
        # That a URL fails again says nothing new about its host.
        if claim.tries == 0 and not self.pace.gave_up:
            self.pace.failed(outcome.verdict, outcome.trouble, response.finished)

    def _keep_cookies(self, response: Response, rendered: bool = False) -> None:
        if rendered or "set-cookie" in response.headers:
            self._results.batch.cookies |= self.clients.cookie_changes()

    # Giving it back

    def note_address_wait(self, waits: bool) -> None:
        """Records, for `why`, whether address_rate is what holds the host back."""
        self.changed |= waits != self._waits_for_address
        self._waits_for_address = waits

    def defer(self, until: float) -> None:
        """Gives the host back, not to be leased again before that time."""
        self.pace.hold(until)
        self.retire()

    def follow_rules(self, rules: Rulebook) -> None:
        """Carries on if the new rules say of this host what the old ones did, and else retires."""
        host = self._host
        same_limit = rules.own(host.name, host.seed_name, "page_limit") == self._page_limit
        if same_limit and settings_for(host, rules) == settings_for(host, self._rules):
            self._rules = rules
        else:
            self.retire()

    def retire(self) -> None:
        """Gives back the claims that it has not started, and starts no more."""
        self.retiring = True
        while self.waiting:
            self._add(FetchResult(self.id, self.waiting.popleft().id, "queued"))

    def report(self, now: float, release: bool) -> HostReport:
        """What the database must know for another downloader to carry on as politely."""
        self.changed = False
        pace = self.pace
        reason, detail = pace.gave_up or (None, None)
        return HostReport(
            self.id,
            self._rules.epoch,
            release=release,
            wait=max(pace.next_start - now, pace.delay if self.unsent else 0.0, 0.0),
            crawl_delay=pace.crawl_delay,
            backoff=pace.backoff,
            trouble=pace.trouble,
            gave_up_reason=reason,
            gave_up_detail=detail,
            state=self._steering.news(),
            needs_browser=self.needs_browser,
            waits_for_address=self.address if self._waits_for_address else None,
        )
