"""One [alert:NAME] section at work: checking its query, and emptying its outbox."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ampelopsis.alerts.destinations import read_destinations
from ampelopsis.alerts.message import MAX_ROWS, MAX_VALUE, AlertMessage, compose
from ampelopsis.config import Config
from ampelopsis.config.products import PRODUCTS
from ampelopsis.db import alerts, read_only
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError, UsageError
from ampelopsis.text.figures import counted

log = logging.getLogger(__name__)

# Their rows are events. Those from before an alert was written are no news.
_FEEDS = ("item_changes", "changes", "changes_since", "content_changes_since")


class AlertTrial(NamedTuple):
    """The test message, and for each destination None if it took that, or else why not."""

    name: str
    message: AlertMessage
    errors: dict[str, str | None]


class Alert:
    def __init__(self, name: str, section: Mapping[str, str]) -> None:
        """Raises UsageError if it could never send."""
        self.name = name
        self._query, self._seconds = section["query"], float(section["timeout"])
        self._destinations = read_destinations(name, section["notify"])
        self._warned: dict[str, str | None] = {}

    def products(self, session: Session) -> list[str]:
        """The products of the index stage that its query reads."""
        return [name for name, spec in PRODUCTS.items() if self._reads(session, spec.views)]

    def _reads(self, session: Session, views: Sequence[str]) -> bool:
        try:
            return bool(views) and read_only.leads_to(session, self._query, views)
        except UsageError:  # The check says what is wrong with it.
            return False

    def adopt(self, session: Session) -> bool:
        """Tells the crawl of this alert. Returns whether it needs a check before anything is fetched."""
        return alerts.adopt(session, self.name, self._query, skips_past=self._reads(session, _FEEDS))

    def check(self, session: Session) -> None:
        """Puts the query's new rows in the outbox, or records and logs why it fails."""
        checked = alerts.check(session, self.name, self._query, self._seconds)
        if checked is None:
            self._warn("query", f"Another command has changed the alert {self.name}, so this one no longer checks it.")
            return
        self._warn("query", checked.failure and _query_failed(self.name, checked.failure))
        if checked.skipped:
            past = counted(checked.skipped, "earlier row is", "earlier rows are")
            log.info("The alert %s starts from now: its %s not sent.", self.name, past)

    def send(self, session: Session) -> bool:
        """Sends each destination one message with the rows that it lacks. Returns whether all took theirs."""
        keys, succeeded = [each.key for each in self._destinations], True
        for destination in self._destinations:
            with alerts.locked(session, self.name):
                rows = alerts.unsent(session, self.name, destination.key, MAX_ROWS, MAX_VALUE + 1)
                error = destination.send(compose(self.name, rows, destination.room)) if rows.total else None
                alerts.record_send(session, self.name, destination.key, error)
                alerts.settle(session, self.name, keys)
            self._warn(destination.key, error and _send_failed(self.name, rows.total, error))
            if error:
                succeeded = False
            elif rows.total:
                log.info("The alert %s sent %s to %s.", self.name, counted(rows.total, "row"), destination.label)
        return succeeded

    def try_out(self, session: Session) -> AlertTrial:
        """Sends all that the query gives now, as a test, and records nothing."""
        rows = alerts.trial(session, self._query, self._seconds, MAX_ROWS, MAX_VALUE + 1)
        if isinstance(rows, str):
            raise AmpelopsisError(_query_failed(self.name, rows))
        errors = {
            each.label: each.send(compose(self.name, rows, each.room, is_trial=True)) for each in self._destinations
        }
        return AlertTrial(self.name, compose(self.name, rows, is_trial=True), errors)

    def _warn(self, subject: str, warning: str | None) -> None:
        """A fault that lasts is logged once."""
        if warning and warning != self._warned.get(subject):
            log.warning("%s", warning)
        self._warned[subject] = warning


def configured(config: Config, names: Sequence[str] = ()) -> list[Alert]:
    """The alerts of these names, or all that the settings have."""
    sections = config.local.alert or {}
    if unknown := [name for name in names if name not in sections]:
        raise UsageError(
            f"There is no [alert:{unknown[0]}] in the settings, which have: {', '.join(sections) or 'none'}."
        )
    return [Alert(name, sections[name]) for name in dict.fromkeys(names or sections)]


def describe(trouble: alerts.AlertTrouble) -> list[str]:
    """A sentence if an alert's query fails, and one if rows wait in its outbox."""
    name, query_error, unsent, send_error = trouble
    return [
        *([_query_failed(name, query_error)] if query_error else []),
        *([_send_failed(name, unsent, send_error)] if unsent else []),
    ]


def _query_failed(name: str, error: str) -> str:
    return f"The alert {name} tells nothing, since its query failed: {error}."


def _send_failed(name: str, rows: int, error: str | None) -> str:
    cause = f", since sending failed at {error}" if error else ""
    return f"The alert {name} keeps {counted(rows, 'unsent row')} to try again{cause}."
