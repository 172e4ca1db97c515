"""When a host may be asked next. Delay, Crawl-delay, Retry-After and back-off all move that one time."""

from ampelopsis.config.settings import Settings
from ampelopsis.model import Verdict

MAX_PAUSE = 300.0
# After this much more trouble, a host gets a longer rest.
ROUND = 5
# A host has slowed down when its answers take this many seconds, and this many times their best.
SLOW_SECONDS = 0.5
SLOW_FACTOR = 4


def retry_wait(settings: Settings, tries: int) -> float:
    return min(settings.retry_delay * 2.0 ** min(tries, 30), max(settings.retry_delay, 3600.0))


class Pace:
    """One host's clock. Times are seconds on the caller's monotonic clock."""

    def __init__(self, settings: Settings, not_before: float, backoff: float = 0.0, trouble: float = 0.0) -> None:
        self._settings = settings
        self._not_before = not_before
        self._last_sent = float("-inf")
        self._best = float("inf")
        self._best_latency = float("inf")
        self._answers = 0
        self.latency = 0.05
        self.crawl_delay = 0.0
        self.backoff = backoff
        # URLs that failed in a row. One whose failure may be its own, not the host's, counts for less.
        self.trouble = trouble
        self.gave_up: Verdict | None = None
        self.delay = 0.0
        self._settle()

    def _settle(self) -> None:
        self.delay = max(self._settings.delay, self.crawl_delay, self.backoff)

    @property
    def next_start(self) -> float:
        return max(self._last_sent + self.delay, self._not_before)

    @property
    def interval(self) -> float:
        """The expected time between requests."""
        return max(self.delay, self.latency / self._settings.max_conn_per_host)

    def obey(self, crawl_delay: float) -> None:
        self.crawl_delay = crawl_delay
        self._settle()

    def hold(self, until: float) -> None:
        self._not_before = max(self._not_before, until)

    def sent(self, now: float) -> None:
        self._last_sent = now

    def answered(self, sent: float, now: float) -> None:
        """The host gave a proper answer, be it a 404."""
        took = now - sent
        self._answers += 1
        self.latency += (took - self.latency) / min(self._answers, 5)
        self.trouble = 0.0
        if self.delay:
            # A late answer may mean that the server saw the request late, and so the next one early.
            late = took - min(self._best, took) if self._answers > 1 else took
            self.hold(sent + 0.95 * self.delay + min(late, 0.05))
            self._best = min(self._best, took)
        if self._answers >= 3:
            self._best_latency = min(self._best_latency * 1.002, self.latency)
        if min(took, self.latency) > max(SLOW_SECONDS, SLOW_FACTOR * self._best_latency):
            self.backoff = min(self.latency, MAX_PAUSE)
            self.hold(now + self.backoff / 2)
            self._settle()
        elif self.backoff:
            self.backoff = self.backoff * 0.8 if self.backoff > 0.005 else 0.0
            self._settle()

    def overloaded(self) -> None:
        """The host said 429 or 503, or did not answer in time."""
        ceiling = max(self._settings.retry_delay, 2 * self._settings.delay)
        self.backoff = min(max(2 * self.delay, 0.05), ceiling)
        self._settle()

    def failed(self, verdict: Verdict, weight: float, now: float) -> None:
        before, self.trouble = self.trouble, round(self.trouble + weight, 1)
        if self.trouble >= self._settings.give_up_after:
            detail = f"the host was given up after failing again and again; last: {verdict.detail}"
            self.gave_up = self.gave_up or Verdict(verdict.reason, detail)
        elif (rounds := int(self.trouble // ROUND)) > before // ROUND:
            self.hold(now + min(retry_wait(self._settings, rounds - 1), MAX_PAUSE))
