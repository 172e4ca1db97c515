"""What became of a URL, or what would."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import Settings
from ampelopsis.db import hosts, urls
from ampelopsis.db.session import Session
from ampelopsis.model import Verdict
from ampelopsis.policy import scope, traps
from ampelopsis.web import robots
from ampelopsis.web.urls import host_of, target_of

MAX_TRAIL = 200


@dataclass
class Explanation:
    """A URL's state, the reason for it, and how the URL was found."""

    url: str
    # A state of the `urls` view, or "unseen".
    state: str
    reason: str | None = None
    detail: str | None = None
    status: int | None = None
    depth: int | None = None
    redirect_to: str | None = None
    final_url: str | None = None
    # From a seed: each URL, and whether it was a seed, link, redirect, sitemap or robots.txt that gave it.
    trail: list[tuple[str, str]] = field(default_factory=list)
    attempts: list[dict[str, Any]] = field(default_factory=list)
    # For a queued URL, the earliest time of its request, unless its host is paused.
    due_at: datetime | None = None
    paused: bool = False
    # For a queued URL, a limit beyond its own host's that holds it back, in words.
    held_back: str | None = None


def explain(session: Session, rules: Rulebook, url: str) -> Explanation:
    """Tells what became of a URL and how it was found, or for an unseen one which rule would refuse it."""
    host = hosts.facts(session, url)
    settings = rules.for_host(host_of(url), host.seed_name if host else None)
    facts = urls.facts(session, url)
    if facts is None:
        refusal = _refusal(settings, host, url, 0)
        if not refusal and host and rules.guards_actions(host_of(url), host.seed_name):
            refusal = scope.action(url)
        reason, detail = refusal or (None, "no rule refuses it, but the crawl has met no link to it, or it was purged")
        return Explanation(url, "unseen", reason, detail)

    found = Explanation(
        url, facts.state, facts.reason, facts.detail, facts.status, facts.depth, facts.redirect_to, facts.final_url
    )
    found.trail = urls.trail(session, url, MAX_TRAIL)
    found.attempts = urls.attempts(session, url)
    if found.state == "skipped" and not found.detail:
        found.detail = _skip_detail(settings, host, facts)
    if found.state == "queued" and host:
        found.paused = host.paused
        times = filter(None, (facts.due_at, host.next_fetch_at, datetime.now(UTC)))
        found.due_at = None if found.paused else max(times)
        if host.waits_for_address and settings.address_rate and not host.paused:
            found.held_back = (
                f"Its host takes turns with others at {host.waits_for_address}, "
                f"which gets at most address_rate = {settings.address_rate:g} requests a second."
            )
    return found


def _refusal(settings: Settings, host: hosts.HostFacts | None, url: str, depth: int) -> Verdict | None:
    if not host or host.scope == "none":
        return Verdict("off_scope", f"its host is not in the crawl; to add it, seed {url}")
    if not host.in_scope:
        return Verdict("off_scope", "it is under no seed's folder, and match_path is on")
    if settings.cut_traps and (clean := traps.without_noise(url)) != url:
        return Verdict("duplicate", f"without its session and tracking parameters it is {clean}")
    if refusal := scope.refusal(settings, url, depth):
        return refusal
    text = robots.read_file(settings.robots_file) if settings.robots_file else host.robots
    line = text and robots.parse(text).refusal(target_of(url))
    return Verdict("robots", line) if line else None


def _skip_detail(settings: Settings, host: hosts.HostFacts | None, facts: urls.UrlFacts) -> str | None:
    """Works out again why a URL was skipped, since most skipped URLs store only the name of the reason."""
    url, reason = facts.url, facts.reason
    for verdict in (
        _refusal(settings, host, url, facts.depth),
        scope.refusal(settings, url, facts.depth, facts.role),
        scope.action(url, is_marked=True) if reason == "action" else None,
    ):
        if verdict and verdict.reason == reason:
            return verdict.detail
    return {
        "page_limit": "the crawl had as many pages as page_limit allows",
        "nofollow": "every link to it is nofollow, and obey_nofollow is on",
        "trap": "it is the next in a long chain of pages that were all alike; cut_traps = false follows it",
    }.get(reason or "")
