"""A crawl with no network and no writes: the real rules and steering, over a queue in memory.

It is a crawl with one connection that parses each page before the next request. Hosts take turns.
"""

import heapq
from collections import deque
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ampelopsis.analysis.simulation.graph import Graph
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.model import Claim, Link
from ampelopsis.policy import parameters, scope, traps
from ampelopsis.policy.steering import Functions, Steering
from ampelopsis.web import robots
from ampelopsis.web.urls import domain_of, folder_of, host_of, scheme_of, target_of

_UNSCORED = float("-inf")


def _path_of(url: str) -> str:
    return target_of(url).partition("?")[0]


@dataclass
class Simulation:
    """The outcome of a simulated crawl."""

    # The URLs that would be requested, in order.
    sequence: list[str] = field(default_factory=list)
    # The reason for each that would not.
    skipped: dict[str, str] = field(default_factory=dict)
    # Of the sequence, those whose links the graph does not know.
    unknown: list[str] = field(default_factory=list)


@dataclass
class _Url:
    claim: Claim
    # Its valid entry in the queue, while it is queued.
    entry: tuple[Any, ...] | None = None
    score: int | None = None
    visited: bool = False


class Simulator:
    """Crawls a graph in memory, under the same rules and order as a real crawl."""

    def __init__(self, graph: Graph, rules: Rulebook, known: Functions) -> None:
        self._graph, self._rules = graph, rules
        self._steered = rules.root.download_preference not in ("breadth", "depth") or any(
            named.get("url_policy") for named in rules.sections.values()
        )
        self._deepens = any("max_depth" in named for named in rules.sections.values())
        self._led_to: dict[str, str] = {}
        # Visited URLs to which a shorter route has just been found.
        self._nearer: deque[Claim] = deque()
        self._steering = cache(lambda host: Steering(rules.for_host(host), known, None))
        self._robots = cache(self._read_robots)
        self._urls: dict[str, _Url] = {}
        self._queues: dict[str, list[tuple[Any, ...]]] = {}
        self._turns: deque[str] = deque()
        self._folders: dict[str, set[str]] = {}
        self._domains: set[str] = set()
        self._pages: dict[str, int] = {}
        self._result = Simulation()

    def run(self) -> Simulation:
        """Crawls from the graph's seeds until every queue is empty."""
        for url in self._graph.seeds:
            self._whitelist(url)
        for url in self._graph.seeds:
            self._offer(Link(url), 0, seed=True)
        while self._turns:
            host = self._turns.popleft()
            queue = self._queues[host]
            while queue and not self._take(host, heapq.heappop(queue)):
                pass
            self._deepen()
            if queue:
                self._turns.append(host)
            else:
                del self._queues[host]
        return self._result

    def _read_robots(self, scheme: str, host: str) -> robots.Robots:
        path = self._rules.for_host(host).robots_file
        return robots.parse(robots.read_file(path) if path else self._graph.robots.get((scheme, host), ""))

    def _whitelist(self, url: str) -> None:
        self._folders.setdefault(host := host_of(url), set()).update(self._folders_of(url))
        if self._rules.for_host(host).match_domain:
            self._domains.add(domain_of(host))

    def _folders_of(self, seed: str) -> list[str]:
        """Lists the paths that a seed admits. As in amp_settle_folders, /docs may turn out to be the folder /docs/."""
        path, target = _path_of(seed), self._graph.redirects.get(seed)
        if target and _path_of(target).startswith(path + "/"):
            return [path, path + "/"]
        if target and _path_of(target) == path and domain_of(host_of(target)) == domain_of(host_of(seed)):
            return [path]
        return [folder_of(path)]

    def _in_scope(self, url: str) -> bool:
        """Tells whether a URL is in scope, as amp_host_scope and amp_in_scope do in a real crawl."""
        if (host := host_of(url)) not in self._folders:
            return bool(self._domains) and domain_of(host) in self._domains
        if not self._rules.for_host(host).match_path:
            return True
        path = _path_of(url)
        return not self._folders[host].isdisjoint([path, *(path[: n + 1] for n, c in enumerate(path) if c == "/")])

    def _offer(self, link: Link, depth: int, seed: bool = False, hops: int = 0) -> None:
        url, settings = link.url, self._rules.for_host(host_of(link.url))
        priority = self._graph.priorities.get(url, 0) if link.priority is None else link.priority
        known = self._urls.get(url)
        if known is None:
            claim = Claim(len(self._urls), url, depth, seed=seed, hops=hops, priority=priority, meta=link.meta)
            known = self._urls[url] = _Url(claim)
            self._result.skipped[url] = "off_scope"
        elif depth >= known.claim.depth and link.priority is None and url not in self._result.skipped:
            return
        priority = known.claim.priority if link.priority is None else priority
        nearer = known.visited and depth < known.claim.depth
        known.claim = known.claim._replace(depth=min(depth, known.claim.depth), priority=priority)
        if nearer and self._deepens:
            self._nearer.append(known.claim)
        if url in self._result.skipped and known.score is None:
            refusal = scope.refusal(settings, url, known.claim.depth, "page", seed)
            reason = refusal.reason if refusal else "nofollow" if link.nofollow and settings.obey_nofollow else None
            reason = reason or ("trap" if settings.cut_traps and url in self._graph.traps else None)
            if reason := reason if self._in_scope(url) else "off_scope":
                self._result.skipped[url] = reason
                return
            del self._result.skipped[url]
        elif known.entry is None:
            return
        self._enqueue(known)

    def _enqueue(self, known: _Url) -> None:
        claim, host = known.claim, host_of(known.claim.url)
        score: float = claim.depth if self._rules.root.download_preference == "breadth" else -claim.depth
        if self._steered:
            score = _UNSCORED if known.score is None else known.score
        known.entry = -claim.priority, score, claim.id, claim.url
        if host not in self._queues:
            self._turns.append(host)
        heapq.heappush(self._queues.setdefault(host, []), known.entry)

    def _take(self, host: str, entry: tuple[Any, ...]) -> bool:
        """Scores, skips or requests the URL of a queue entry. Returns whether it made a request."""
        url, graph, result = entry[3], self._graph, self._result
        known, settings = self._urls[url], self._rules.for_host(host)
        if known.entry is not entry:
            return False
        claim, known.entry = known.claim, None
        reason = instead = None
        if entry[1] == _UNSCORED:
            known.score, verdict, instead = self._steering(host).score(claim)
            if not verdict:
                self._enqueue(known)
                return False
            reason = verdict.reason
        elif not (claim.seed or claim.hops or claim.insist) and (found := parameters.cleaned(settings, url, (), None)):
            reason, instead = "duplicate", found[0]
        elif self._is_full(host):
            reason = "page_limit"
        elif claim.hops > scope.MAX_REDIRECTS:
            reason = "redirect_loop"
        elif self._robots(scheme_of(url), host).refusal(target_of(url)):
            reason = "robots"
        if reason:
            result.skipped[url], known.score = reason, 0
        else:
            result.sequence.append(url)
            known.visited = True
            instead = graph.redirects.get(url)
        if instead:
            if seed := claim.seed and domain_of(host_of(instead)) == domain_of(host):
                self._whitelist(instead)
            self._offer(
                Link(instead, priority=claim.priority or None, meta=claim.meta), claim.depth, seed, claim.hops + 1
            )
            self._led_to[url] = instead
            self._insist(url)
        elif not reason and url not in graph.without_page:
            self._visit(host, claim)
        return not reason

    def _insist(self, start: str) -> None:
        """As amp_check_redirect: on a loop through a URL that was rewritten, that one is fetched as it is."""
        route = [start]
        while (url := self._led_to.get(route[-1])) and url not in route:
            route.append(url)
        rewritten = [each for each in route if self._result.skipped.get(each) == "duplicate"]
        if url == start and rewritten:
            known = self._urls[rewritten[-1]]
            del self._result.skipped[rewritten[-1]], self._led_to[rewritten[-1]]
            known.claim, known.score = known.claim._replace(insist=True), None
            self._enqueue(known)

    def _deepen(self) -> None:
        while self._nearer:
            claim = self._nearer.popleft()
            onward = [(link.url, claim.depth + 1) for link in self._graph.links.get(claim.url, ())]
            for url, depth in [*onward, (self._graph.redirects.get(claim.url, ""), claim.depth)]:
                if url in self._urls and depth < self._urls[url].claim.depth:
                    self._offer(Link(url), depth)

    def _is_full(self, host: str) -> bool:
        limits = (self._rules.root.page_limit, ""), (self._rules.own(host, None, "page_limit"), host)
        return any(limit is not None and self._pages.get(key, 0) >= limit for limit, key in limits)

    def _visit(self, host: str, claim: Claim) -> None:
        settings = self._rules.for_host(host)
        for key in ("", host):
            self._pages[key] = self._pages.get(key, 0) + 1
        if claim.url not in self._graph.links:
            self._result.unknown.append(claim.url)
        for link in self._graph.links.get(claim.url, ()):
            if settings.cut_traps and (clean := traps.without_noise(link.url)) != link.url:
                link = Link(clean, nofollow=link.nofollow, priority=link.priority, meta=link.meta)
            self._offer(link, claim.depth + 1)
        if self._pages[host] == 1 and settings.sitemaps:
            for url in self._graph.in_sitemaps.get(host, ()):
                self._offer(Link(url), 1)
