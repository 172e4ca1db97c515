"""The command alert."""

from collections.abc import Sequence

import click

from ampelopsis.cli.options import with_crawl
from ampelopsis.cli.output.terminal import note, say
from ampelopsis.crawl import Crawl
from ampelopsis.db import alerts
from ampelopsis.errors import UsageError


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--try", "is_trial", is_flag=True, help="Show and send all that the query gives now, and record nothing.")
@click.option("--forget", is_flag=True, help="Delete what the crawl has of these alerts, unsent rows too.")
@with_crawl
def alert(crawl: Crawl, names: Sequence[str], is_trial: bool, forget: bool) -> int:
    """Check the alerts and send what is new, or try one.

    \b
      ampelopsis alert --try cheaper
      ampelopsis alert
    """
    if forget:
        if is_trial or not names:
            raise UsageError("--forget takes the names of alerts, and no --try.")
        for name in names:
            note(
                f"Forgot the alert {name}."
                if alerts.forget(crawl.connect(), name)
                else f"The crawl has no alert {name}."
            )
        return 0
    names = names or list(crawl.config.local.alert or ())
    if not names:
        raise UsageError("There is no alert. Give the ini an [alert:NAME] section, with query and notify.")
    if is_trial:
        return max(_try(crawl, name) for name in names)
    return int(bool(crawl.alert(*names)))


def _try(crawl: Crawl, name: str) -> int:
    trial = crawl.try_alert(name)
    say(f"{trial.message.title}\n\n{trial.message.body}\n")
    for label, error in trial.errors.items():
        note(f"Error: Sending failed at {error}." if error else f"Sent this to {label}.")
    return int(any(trial.errors.values()))
