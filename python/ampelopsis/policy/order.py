"""Steering: the order of a host's URLs, and the user's own say on each.

Breadth and depth order need no code, since the database sorts by depth. Otherwise each URL passes
here once, in the downloader that holds its host, so that one host's state has one writer.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ampelopsis.model import Verdict
from ampelopsis.web.urls import normalize, post_fragment, target_of

State = dict[str, Any]
MAX_PREFIXES = 5000
_SCALE = 1_000_000


@dataclass(frozen=True, slots=True)
class Candidate:
    """A URL that is about to take its place in the queue."""

    url: str
    depth: int
    priority: int = 0
    meta: Any = None


Order = Callable[[Candidate, State], float]
Policy = Callable[[Candidate, State], str | bool | None]


def novelty(candidate: Candidate, state: State) -> float:
    """The fewer URLs were seen before under its first three folders, the sooner."""
    folders = target_of(candidate.url).partition("?")[0].split("/")[1:-1][:3]
    seen = 0
    for prefix in ["/".join(folders[: n + 1])[:100] for n in range(len(folders))] or [""]:
        seen += state.get(prefix, 0)
        if prefix in state or len(state) < MAX_PREFIXES:
            state[prefix] = state.get(prefix, 0) + 1
    return -seen


ORDERS: dict[str, Order] = {
    "breadth": lambda candidate, _: -candidate.depth,
    "depth": lambda candidate, _: candidate.depth,
    "novelty": novelty,
}


class Steered(NamedTuple):
    """A score, of which the lowest goes first; or a verdict, and perhaps the URL to fetch instead."""

    score: int | None = None
    verdict: Verdict | None = None
    instead: str | None = None


def steer(order: Order, policy: Policy | None, candidate: Candidate, state: State, insist: bool = False) -> Steered:
    """With `insist`, the policy may refuse the URL but not rewrite it."""
    answer = policy(replace(candidate), state.setdefault("policy", {})) if policy else True
    if not answer:
        return Steered(verdict=Verdict("filtered", "url_policy refused it"))
    if answer is not True and not insist:
        url = normalize(answer, candidate.url) if isinstance(answer, str) else None
        if url is None:
            raise ValueError(f"url_policy must return an http(s) URL, True or None, not {answer!r}")
        if (url := url + post_fragment(candidate.url)) != candidate.url:
            return Steered(verdict=Verdict("duplicate", f"url_policy made it {url}"), instead=url)
    worth = float(order(candidate, state.setdefault("order", {})))
    return Steered(round(min(max(-worth * _SCALE, -4e18), 4e18)))
