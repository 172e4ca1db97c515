"""One live line on a terminal; a plain line now and then in a log."""

from collections import deque
from dataclasses import asdict
from time import monotonic

from ampelopsis.cli.output import terminal
from ampelopsis.model import Status
from ampelopsis.text import figures

LOG_SECONDS = 5.0


class Progress:
    """Shows a running crawl's counters and its recent speed."""

    def __init__(self, start: Status) -> None:
        self._started = self._logged = monotonic()
        self._recent = deque([(self._started, start)], maxlen=20)
        self._last = start

    @property
    def elapsed(self) -> float:
        """The seconds since it was made."""
        return monotonic() - self._started

    def show(self, status: Status) -> None:
        """Updates the live line, or logs a line if one is due."""
        now = monotonic()
        since, then = self._recent[0]
        self._recent.append((now, status))
        # A page that is fetched again adds none to the pages, and one that has gone takes one away.
        rate = figures.rate(max(status.pages - then.pages, status.fetched - then.fetched, 0) / (now - since))
        line = (
            f"{figures.counted(status.pages, 'page')}  {rate}/s  {status.queued:,} queued  "
            f"{status.failed:,} failed  {status.skipped:,} skipped  {figures.size(status.body_bytes)}"
        )
        if terminal.is_live():
            minutes, seconds = divmod(int(self.elapsed), 60)
            terminal.live(f"{minutes}:{seconds:02}  {line}")
        elif now - self._logged >= LOG_SECONDS and status != self._last:
            self._logged, self._last = now, status
            terminal.note(line, **asdict(status))


class RateMeter(terminal.Meter):
    """Shows a count and its rate, such as "1,200 rows exported, 400 a second"."""

    def __init__(self, noun: str, verb: str) -> None:
        super().__init__()
        self._noun, self._verb = noun, verb
        self._start = monotonic()

    def count(self, number: int) -> None:
        """Shows how many are done so far."""
        rate = figures.rate(number / max(monotonic() - self._start, 0.25))
        self.show(f"{figures.counted(number, self._noun)} {self._verb}, {rate} a second")
