"""When alerts are checked and sent: around a run, as one that follows goes, and on demand."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from time import monotonic
from typing import TYPE_CHECKING

from ampelopsis.config import Config
from ampelopsis.control import auditing
from ampelopsis.db import alerts
from ampelopsis.db.alerts import AlertTrouble
from ampelopsis.db.lookup import Connect
from ampelopsis.errors import AmpelopsisError
from ampelopsis.model import Status

if TYPE_CHECKING:
    from ampelopsis.alerts.alert import Alert, AlertTrial

OnStatus = Callable[[Status], None]
# The seconds between two checks under --follow. While the crawl works, rows gather for one message.
AT_REST, AT_WORK = 2.0, 30.0
# Checks take at most one part in so many of the time.
DUTY = 10
FIRST_RETRY, LAST_RETRY = 2.0, 600.0


class ScheduledAlert:
    """An alert of this command, and when it may next be checked and sent."""

    def __init__(self, alert: "Alert", connect: Connect, config: Config) -> None:
        self._alert, self._connect, self._config = alert, connect, config
        self._products = alert.products(connect())
        self._checked_at, self._pause = monotonic(), 0.0
        self._retry_at, self._retry_after = 0.0, FIRST_RETRY

    def start(self) -> None:
        """Sets a new alert's past aside before the run, so that what the run finds is news."""
        if self._alert.adopt(self._connect()):
            self._check()

    def run(self) -> None:
        """Checks and sends now."""
        self._check()
        self._send()

    def run_if_due(self, status: Status) -> None:
        """Checks and sends, if it is time to."""
        if monotonic() >= self._checked_at + max(self._pause, AT_WORK if status.outlook == "working" else AT_REST):
            started = monotonic()
            self._check()
            self._pause = (monotonic() - started) * DUTY
            if monotonic() >= self._retry_at:
                self._send()

    def try_out(self) -> "AlertTrial":
        """Sends a test message."""
        self._catch_up()
        return self._alert.try_out(self._connect())

    def _catch_up(self) -> None:
        if self._products:
            auditing.catch_up(self._connect, self._config, self._products)

    def _check(self) -> None:
        self._catch_up()
        self._alert.check(self._connect())
        self._checked_at = monotonic()

    def _send(self) -> None:
        if not alerts.has_unsent(self._connect(), self._alert.name) or self._alert.send(self._connect()):
            self._retry_after = FIRST_RETRY
        else:
            self._retry_at = monotonic() + self._retry_after
            self._retry_after = min(self._retry_after * 2, LAST_RETRY)


def _scheduled(connect: Connect, config: Config, names: Sequence[str] = ()) -> list[ScheduledAlert]:
    if not (names or config.local.alert):
        return []
    from ampelopsis.alerts.alert import configured

    return [ScheduledAlert(alert, connect, config) for alert in configured(config, names)]


@contextmanager
def around_run(
    connect: Connect, config: Config, stages: Sequence[str] | None, follow: bool, progress: OnStatus | None
) -> Iterator[OnStatus | None]:
    """Runs the alerts after a whole crawl, even one that fails, and while any stage follows.

    It gives the `progress` that the run must call.
    """
    scheduled = _scheduled(connect, config) if stages is None or follow else []
    for each in scheduled:
        each.start()

    def tick(status: Status) -> None:
        if progress:
            progress(status)
        for each in scheduled:
            each.run_if_due(status)

    try:
        yield tick if follow and scheduled else progress
    except Exception:
        # The run's own error is the one to tell. What is not sent now, the next run sends.
        with suppress(AmpelopsisError):
            for each in scheduled:
                each.run()
        raise
    for each in scheduled:
        each.run()


def run_now(connect: Connect, config: Config, names: Sequence[str]) -> list[AlertTrouble]:
    """Checks and sends these alerts, or all. Returns those whose query failed, or whose rows still wait."""
    for each in _scheduled(connect, config, names):
        each.start()
        each.run()
    return troubles(connect, config, names)


def troubles(connect: Connect, config: Config, names: Sequence[str] = ()) -> list[AlertTrouble]:
    """What is wrong with these alerts, or with any that the settings have."""
    wanted = names or config.local.alert
    return [each for each in alerts.troubles(connect()) if each.name in wanted] if wanted else []


def try_out(connect: Connect, config: Config, name: str) -> "AlertTrial":
    """Sends all that an alert's query gives now, as a test, and records nothing."""
    return _scheduled(connect, config, [name])[0].try_out()
