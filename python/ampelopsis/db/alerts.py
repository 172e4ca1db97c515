"""Alerts: checking a query for new rows, and the outbox in which those wait.

Checking and sending each hold the alert's lock for one transaction. So a row is raised once, however many processes
check, and is sent twice only if its sender dies between the message and the commit.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from typing import NamedTuple

import psycopg

from ampelopsis.db import query, read_only
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError

# Longer than any send may take.
_FROZEN_AFTER = "5min"
# No section has this name.
_TRIAL = " trial"


class AlertCheck(NamedTuple):
    raised: int = 0
    # The rows of a first check that were the past.
    skipped: int = 0
    # Why the query failed.
    failure: str | None = None


class UnsentRows(NamedTuple):
    total: int
    # The first of them, each as pairs of a column's name and its text.
    first: list[list[tuple[str, str | None]]]


class AlertTrouble(NamedTuple):
    name: str
    query_error: str | None
    unsent: int
    send_error: str | None


def adopt(session: Session, name: str, text: str, skips_past: bool) -> bool:
    """Makes this the alert's query. Returns whether its next check will skip the past."""
    session.run("adopt_alert", name=name, query=text, skips_past=skips_past)
    return bool(session.value("alert_skips_past", name=name))


@contextmanager
def locked(session: Session, name: str) -> Iterator[str | None]:
    """A transaction in which no other process checks or sends this alert. It gives the alert's query."""
    with session.transaction():
        rows = session.rows("lock_alert", name=name, patience=_FROZEN_AFTER)
        yield rows[0][0] if rows else None


def check(session: Session, name: str, text: str, seconds: float) -> AlertCheck | None:
    """Puts the query's new rows in the outbox. Returns None if another command has since changed the alert."""
    if refusal := _refusal(session, text):
        session.run("fail_alert", name=name, query=text, error=refusal)
        return AlertCheck(failure=refusal)
    query.refresh_statistics(session)
    with locked(session, name) as adopted:
        if adopted != text:
            return None
        session.run("limit_alert_query", milliseconds=str(min(ceil(seconds * 1000), 2**31 - 1)))
        return session.records(AlertCheck, "check_alert", name=name)[0]


def _refusal(session: Session, text: str) -> str | None:
    try:
        columns = read_only.prepare(session, text)
    except UsageError as error:
        return str(error).partition("\n")[0].removeprefix("The query failed: ").rstrip(".")
    if twice := [name for name, times in Counter(columns).items() if times > 1]:
        return f"two of its columns are named {twice[0]}; give each its own name with as"
    return None


def trial(session: Session, text: str, seconds: float, rows: int, width: int) -> UnsentRows | str:
    """Returns all that a query gives now, or why it fails. Nothing is recorded."""
    with session.transaction():
        adopt(session, _TRIAL, text, skips_past=False)
        checked = check(session, _TRIAL, text, seconds)
        result = (checked and checked.failure) or unsent(session, _TRIAL, "", rows, width)
        raise psycopg.Rollback
    return result


def has_unsent(session: Session, name: str) -> bool:
    """Tells whether any row of an alert waits in the outbox."""
    return bool(session.value("alert_has_unsent", name=name))


def unsent(session: Session, name: str, destination: str, rows: int, width: int) -> UnsentRows:
    """Returns what a destination lacks: at most so many `rows`, with so many characters of each value."""
    return session.records(UnsentRows, "unsent_alert_rows", name=name, destination=destination, rows=rows, width=width)[
        0
    ]


def record_send(session: Session, name: str, destination: str, error: str | None) -> None:
    """Records how sending went, for all the rows that the destination lacked. The alert must still be locked."""
    if error:
        session.run("fail_alert_rows", name=name, destination=destination, error=error)
    else:
        session.run("deliver_alert_rows", name=name, destination=destination)


def settle(session: Session, name: str, destinations: Sequence[str]) -> None:
    """Marks as sent the rows that all of these destinations have."""
    session.run("settle_alert_rows", name=name, destinations=list(destinations))


def troubles(session: Session) -> list[AlertTrouble]:
    """Lists the alerts whose query fails, or whose rows wait to be sent."""
    return session.records(AlertTrouble, "alert_troubles")


def forget(session: Session, name: str) -> bool:
    """Deletes all that is stored of an alert. Returns whether there was anything."""
    with locked(session, name):
        return bool(session.rows("forget_alert", name=name))
