"""One host's order and URL policy, with the state that they keep."""

import json
from collections.abc import Collection

from ampelopsis.config import Config, hooks
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import Settings
from ampelopsis.errors import AmpelopsisError
from ampelopsis.model import Claim
from ampelopsis.policy import order, parameters, scope
from ampelopsis.policy.order import Candidate, State, Steered

Functions = dict[str, hooks.Function]


def functions(config: Config, rules: Rulebook) -> Functions:
    return order.ORDERS | config.functions(rules, "download_preference") | config.functions(rules, "url_policy")


class Steering:
    def __init__(self, settings: Settings, known: Functions, state: State | None) -> None:
        self._settings = settings
        self._order = known[settings.download_preference]
        self._policy = known[settings.url_policy] if settings.url_policy else None
        self._state = state or {}
        self._changed = False
        self.learned: Collection[str] = ()

    def score(self, claim: Claim) -> Steered:
        """Sitemaps are not the policy's to judge: it would have to know of them."""
        self._changed = True
        candidate = Candidate(claim.url, claim.depth, claim.priority, claim.meta)
        try:
            policy = None if claim.role == "sitemap" else self._policy
            steered = order.steer(self._order, policy, candidate, self._state, claim.insist)
            if steered.instead and claim.hops >= scope.MAX_REDIRECTS:
                raise ValueError("url_policy rewrites its own answers without end: it must keep a URL that it gave")
            return steered
        except Exception as error:
            raise AmpelopsisError(
                f"Your download_preference or url_policy failed on {claim.url}. Nothing is lost: mend it, and resume.\n"
                + hooks.trace(error)
            ) from None

    def cleaned(self, claim: Claim) -> Steered | None:
        """For a URL with parameters that are to be dropped."""
        if not (self.learned or self._settings.ignore_params) or "?" not in claim.url:
            return None
        # Where a redirect adds a parameter, the site insists on it.
        if claim.role != "page" or claim.seed or claim.insist or claim.attempts or claim.hops or claim.post:
            return None
        self._changed = True
        found = parameters.cleaned(self._settings, claim.url, self.learned, self._state.setdefault("parameters", {}))
        return Steered(verdict=found[1], instead=found[0]) if found else None

    def news(self) -> str | None:
        """The state as JSON, if it may have changed since the last call."""
        changed, self._changed = self._changed, False
        try:
            return json.dumps(self._state, allow_nan=False) if changed else None
        except (TypeError, ValueError) as error:
            raise AmpelopsisError(
                f"The state of your download_preference or url_policy must be JSON: {error}."
            ) from None
