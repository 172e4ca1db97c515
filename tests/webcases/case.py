"""What a case is. Each is a function of `a`, its site's origin, and `b`, one outside the crawl."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Case:
    routes: dict
    seeds: tuple = ("/",)
    fetched: tuple = ()  # must be requested, byte for byte
    optional: tuple = ()  # may be requested, as may the seeds; nothing else may
    titles: dict = field(default_factory=dict)
    outcomes: dict = field(default_factory=dict)  # "state" or "state reason"
    max_requests: int = 40
    check: Callable | None = None  # takes the server's log, and returns a complaint


def spaced(seconds, *targets):
    """Successive requests for `targets` (by default, for any page) lie at least `seconds` apart."""

    def check(log):
        times = [r.time for r in log if (r.target in targets if targets else r.target != "/robots.txt")]
        gap = min(later - earlier for earlier, later in itertools.pairwise(times))
        return f"{gap:.2f} s between requests, wanted {seconds}" if gap < seconds * 0.9 else None

    return check
