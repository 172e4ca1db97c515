"""What the commands say of alerts that fail."""

from ampelopsis.cli.options import again
from ampelopsis.cli.output.terminal import note, say
from ampelopsis.control import alerting
from ampelopsis.crawl import Crawl
from ampelopsis.db import alerts


def exit_status(crawl: Crawl, strict: bool) -> int:
    """After a run: 1 if an alert's query failed or, with `strict`, if rows are left unsent. The run has said why."""
    troubles = alerting.troubles(crawl.connect, crawl.config)
    if troubles:
        note(f"To try an alert: {again('alert', '--try', troubles[0].name)}")
    return int(any(each.query_error or strict for each in troubles))


def report(crawl: Crawl) -> None:
    """Prints each alert whose query fails, or whose rows wait."""
    from ampelopsis.alerts.alert import describe

    for each in alerts.troubles(crawl.connect()):
        say("\n".join(describe(each)))
        if each.name not in (crawl.config.local.alert or ()):
            say(f"  It is not in these settings. If it is gone for good: {again('alert', '--forget', each.name)}")


def counts(crawl: Crawl) -> dict[str, int]:
    """The same, for `status --json`."""
    troubles = alerts.troubles(crawl.connect())
    return {
        "unsent_alerts": sum(each.unsent for each in troubles),
        "broken_alerts": sum(bool(each.query_error) for each in troubles),
    }
