"""One leased host: its claims, its clock and its robots.txt, and what each response becomes."""

import logging
from base64 import b64decode
from collections import deque
from hashlib import sha256
from typing import Any

from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db.frontier import Body, Offer, Report, Result, Want
from ampelopsis.model import Claim, Verdict
from ampelopsis.policy import options, outcomes, scope
from ampelopsis.policy.order import Steered
from ampelopsis.policy.outcomes import Outcome, Response
from ampelopsis.policy.politeness import Pace, retry_wait
from ampelopsis.policy.steering import Functions, Steering
from ampelopsis.store.bodies import Dictionary, Packer
from ampelopsis.web import robots
from ampelopsis.web.http import conditions, is_text
from ampelopsis.web.urls import domain_of, host_of, normalize, scheme_of, target_of
from ampelopsis.workers.download.curl.multi import Client
from ampelopsis.workers.download.result_batch import Outbox
from ampelopsis.workers.download.robots_cache import Gate

log = logging.getLogger(__name__)

# A lease claims URLs for this many seconds ahead, so that newer, better ones do not wait long.
CLAIM_SECONDS = 0.6
# In any order but breadth first, the last page's links often belong at the very front.
LATE_CLAIM_SECONDS = 0.08
MAX_CLAIMS = 400
MAX_SITEMAPS = 1000


class Lease:
    def __init__(
        self, host: dict[str, Any], rules: Rulebook, outbox: Outbox, packer: Packer, known: Functions, now: float
    ) -> None:
        self.id: int = host["id"]
        self.name: str = host["name"]
        # An archive's host is in scope, but the user did not name it, so the logins in [root] are not for it.
        imported = host["seed_name"] == self.name and not host["trusted"]
        self.settings = settings = rules.for_requests(self.name, None if imported else host["seed_name"])
        self._page_limit = rules.own(self.name, host["seed_name"], "page_limit")
        self._epoch = rules.epoch
        self._outbox, self._packer = outbox, packer
        if host["dictionary"]:
            packer.adopt(self.id, Dictionary(host["dictionary"][0], b64decode(host["dictionary"][1])))
        self._reached: bool = host["reached"]
        self._named = host["seed_name"] is not None
        self.trusted: bool = host["trusted"]
        self.client = Client(settings, self.name, trusted=self.trusted)
        self.pace = Pace(settings, now + host["wait"], host["backoff"], host["trouble"])
        self.pace.gave_up = Verdict(*host["gave_up"]) if host["gave_up"] else None
        self._stored_robots: dict[str, list[Any]] = host["robots"] or {}
        self._gates: dict[str, Gate] = {}
        self.steering = Steering(settings, known, host["state"])
        # Claims that needed no request since the last that did.
        self._settled = 0

        self.waiting: deque[Claim] = deque()
        self.active: dict[int, Claim] = {}
        self.requests = 0
        # A request has been started but is still connecting; the delay counts from when it leaves.
        self.unsent = False
        self.drained = False
        self.retiring = False
        self.needs_browser = False
        self.changed = False
        self.since = self.last_busy = now

    def close(self) -> None:
        self.client.close()
        self._packer.forget(self.id)

    def gate(self, url: str, now: float) -> Gate:
        scheme = scheme_of(url)
        gate = self._gates.get(scheme)
        if gate is None:
            gate = self._gates[scheme] = Gate(self.id, scheme, self.name, self.settings)
            if self.settings.robots_file:
                gate.settle(robots.read_file(self.settings.robots_file), float("inf"))
            elif scheme in self._stored_robots:
                gate.restore(now, *self._stored_robots.pop(scheme))
            self._obey(gate, offer_sitemaps=bool(self.settings.robots_file))
        return gate

    def _obey(self, gate: Gate, offer_sitemaps: bool) -> None:
        self.pace.obey(max((each.rules.crawl_delay for each in self._gates.values() if each.rules), default=0.0))
        if gate.rules and offer_sitemaps:
            offers = self._outbox.delivery.offers
            for url in filter(None, (normalize(line, gate.home) for line in gate.rules.sitemaps[:MAX_SITEMAPS])):
                offers.add(Offer(url, offers.site(host_of(url)), 0, role="sitemap"))

    def take(self, claims: list[Claim]) -> None:
        urgent: list[Claim] = []
        for claim in claims:
            if steered := self.steering.score(claim) if claim.unscored else self.steering.cleaned(claim):
                self._settle(claim, steered)
            else:
                self._settled = 0
                (urgent if claim.urgent else self.waiting).append(claim)
        self.waiting.extendleft(reversed(urgent))

    def _settle(self, claim: Claim, steered: Steered) -> None:
        score, verdict, instead = steered
        redirect = self._offer_redirect(claim, instead) if instead else None
        self._settled += verdict is not None
        state, (reason, detail) = verdict.state if verdict else "queued", verdict or (None, None)
        self._add(Result(self.id, claim.id, state, reason, detail, redirect=redirect, score=score))

    def next_claim(self, now: float) -> tuple[Claim, Gate] | None:
        """Settles claims that need no request, and returns the first that does, or that needs robots.txt."""
        while self.waiting:
            claim = self.waiting[0]
            gate = self.gate(claim.url, now)
            verdict = scope.refusal(self.settings, claim.url, claim.depth, claim.role, claim.seed)
            verdict = verdict or self.client.refusal or self.pace.gave_up
            if claim.expired:
                verdict = Verdict("expired", "its deadline passed before its turn came")
            if not verdict and claim.hops > scope.MAX_REDIRECTS:
                verdict = Verdict("redirect_loop", f"more than {scope.MAX_REDIRECTS} redirects in a row")
            if not verdict and claim.guessed and gate.no_https:
                verdict = gate.no_https
                self._outbox.delivery.fall_backs.append(claim.id)
            if not verdict and now < gate.expires:
                line = gate.rules and gate.rules.refusal(target_of(claim.url))
                verdict = Verdict("robots", line) if line else gate.verdict
            if not verdict:
                return claim, gate
            self.waiting.popleft()
            self._add(Result(self.id, claim.id, verdict.state, *verdict))
        return None

    def _add(self, result: Result) -> None:
        self._outbox.delivery.results.append(result)
        self.changed = True

    def body_limit(self, claim: Claim, status: int, headers: dict[str, str]) -> int | None:
        return outcomes.body_limit(self.settings, claim, status, headers)

    def robots_answered(self, gate: Gate, claim: Claim, response: Response) -> None:
        self._keep_cookies(response)
        if retry := gate.learn(response, claim, self._reached):
            failure, wait = retry
            self.pace.hold(response.finished + wait)
            if self._named:
                log.info("%s: %s. Trying again in %g s.", gate.home, failure.detail, wait)
        elif response.status:
            self.pace.answered(response.sent, response.finished)
        self.changed = True
        if gate.next_url == gate.home and not gate.no_https and not (gate.verdict and gate.verdict.state == "skipped"):
            record = gate.record()
            self._outbox.delivery.robots[self.id, record.scheme] = record
            self._obey(gate, offer_sitemaps=claim.role not in ("probe", "asset"))

    def _keep_cookies(self, response: Response) -> None:
        if "set-cookie" in response.headers or response.rendered:
            self._outbox.delivery.cookies |= self.client.cookie_changes()

    def answered(self, claim: Claim, response: Response, onward: str | None = None) -> tuple[Result, bytes | None]:
        """`onward` are encoded options for a redirect's target, in place of the claim's."""
        del self.active[claim.id]
        self._keep_cookies(response)
        outcome = outcomes.judge(self.settings, claim, response)
        self._pace(claim, outcome, response)
        verdict, body = outcome.verdict, outcome.body
        state, retry_in, content_hash, job = "fetched", None, None, None
        unchanged = response.status == 304 and not verdict
        if verdict:
            state = verdict.state
            if (
                outcome.may_pass
                and claim.tries < self.settings.max_retries
                and claim.role != "probe"
                and not self.pace.gave_up
            ):
                state, retry_in = "queued", max(retry_wait(self.settings, claim.tries), outcome.retry_after or 0.0)
        elif body is not None:
            content_hash = sha256(body).digest()
            unchanged = claim.known is not None and claim.known[0] == content_hash.hex()
            job = None if unchanged else self._outbox.job_for(len(body))
            if not unchanged and content_hash not in (bodies := self._outbox.delivery.bodies):
                packed = self._packer.pack(self.id, body, outcome.role != "sitemap" and is_text(outcome.media_type))
                bodies[content_hash] = Body(content_hash, len(body), *packed)
        reason, detail = verdict or (None, None)
        redirect = self._offer_redirect(claim, outcome.location, onward) if outcome.location else None
        duration_ms = round((response.finished - response.started) * 1000)
        size = len(response.raw if body is None else body)
        result = Result(
            *(self.id, claim.id, state, reason, detail, outcome.role, duration_ms, response.started, response.status),
            *(size, content_hash, outcome.media_type, response.head, retry_in, redirect, job, unchanged),
            rendered=response.rendered,
        )
        self._add(result)
        return result, body

    def leave_to_browser(self, claim: Claim, response: Response) -> None:
        """Gives the host up to a driver, which fetches this page again."""
        del self.active[claim.id]
        self._keep_cookies(response)
        self.pace.answered(response.sent, response.finished)
        duration_ms = round((response.finished - response.started) * 1000)
        result = Result(
            self.id, claim.id, "queued", None, "it is left to a browser", claim.role, duration_ms, response.started
        )
        self._add(result._replace(status=response.status, size=len(response.raw), head=response.head))
        self.needs_browser = True
        self.retire()

    def conditions(self, claim: Claim) -> list[str]:
        """That a shell is unchanged says nothing of what its scripts fetch."""
        render = self.settings.render
        if claim.known and (not claim.known[2] if render == "never" else render == "auto" and claim.known[2] is False):
            return conditions(claim.known[1])
        return []

    def _pace(self, claim: Claim, outcome: Outcome, response: Response) -> None:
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

    def _offer_redirect(self, claim: Claim, target: str, given: str | None = None) -> int:
        host, offers = host_of(target), self._outbox.delivery.offers
        seed = claim.seed and domain_of(host) == domain_of(self.name)
        role = "probe" if claim.role == "page" and self.settings.check_external and not claim.seed else claim.role
        return offers.add(
            Offer(
                *(target, offers.site(host), claim.depth, None, role, self.id, claim.id, seed),
                hops=claim.hops + 1,
                streak=claim.streak,
                mark=claim.mark,
                needed=claim.needed,
                options=given
                or options.encode(
                    {
                        "priority": claim.priority or None,
                        "now": claim.urgent,
                        "meta": claim.meta,
                        "parser": claim.parser,
                    }
                ),
            )
        )

    def runway(self, now: float) -> float:
        """Seconds until it could start a request and has no URL for it."""
        return max(self.pace.next_start - now, 0.0) + len(self.waiting) * self.pace.interval

    def want(self, now: float) -> Want:
        """Even with no URLs wanted, urgent ones come."""
        ahead = CLAIM_SECONDS if self.settings.download_preference == "breadth" else LATE_CLAIM_SECONDS
        target = min((int(ahead / max(self.pace.interval, 1e-6)) or 1) + self._settled, MAX_CLAIMS)
        if ahead == LATE_CLAIM_SECONDS and self.pace.next_start > now + ahead:
            target, self.drained = 0, False
        if self.pace.gave_up or (not self.active and not self.waiting and any(g.verdict for g in self._gates.values())):
            target = MAX_CLAIMS
        elif not self.pace.delay:
            target = max(target, min(self.settings.max_conn_per_host, MAX_CLAIMS))
        return Want(self.id, 0 if len(self.waiting) > target * 0.75 else target - len(self.waiting), self._page_limit)

    def retire(self) -> None:
        """Gives back the claims that it has not started, and starts no more."""
        self.retiring = True
        while self.waiting:
            self._add(Result(self.id, self.waiting.popleft().id, "queued"))

    def report(self, now: float, release: bool) -> Report:
        self.changed = False
        pace = self.pace
        wait = max(pace.next_start - now, pace.delay if self.unsent else 0.0, 0.0)
        reason, detail = pace.gave_up or (None, None)
        return Report(
            self.id,
            self._epoch,
            release,
            wait,
            pace.crawl_delay,
            pace.backoff,
            pace.trouble,
            reason,
            detail,
            self.steering.news(),
            self.needs_browser,
        )
