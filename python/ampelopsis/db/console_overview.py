"""The console's queries about the crawl as a whole: its counters, workers, hosts and views."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ampelopsis.db.session import Session


class Counters(NamedTuple):
    """The totals that the charts follow. `done` counts URLs that were fetched or failed."""

    done: int
    queued: int
    unparsed: int


class WorkerRow(NamedTuple):
    """A live worker, and how much work it holds. It is `silent` once its lease has run out."""

    stage: str
    name: str
    started_at: datetime
    urls: int
    batches: int
    silent: bool


class OutcomeCount(NamedTuple):
    """How many attempts ended in one HTTP status or, if there was none, for one reason."""

    status: int | None
    reason: str | None
    number: int


class RecentFetch(NamedTuple):
    """One of the latest attempts, and how many milliseconds it took."""

    url: str
    status: int | None
    reason: str | None
    ms: int


class HostRow(NamedTuple):
    """A line in a table of hosts. `is_last` marks the host at which `hosts_from` stopped looking."""

    name: str
    paused: bool
    queued: int
    pages: int
    failed: int
    gave_up_detail: str | None
    active: bool
    delay: float
    is_last: bool = False


class ViewColumns(NamedTuple):
    """A view's name, its comment and the names of its columns."""

    name: str
    description: str | None
    columns: list[str]


def prepare_session(session: Session) -> None:
    """Makes the session read-only, limits its statements' time, and has it plan for a crawl that may be huge."""
    session.run("console_session")


def counters(session: Session) -> Counters:
    """The crawl's totals as they are now."""
    return session.records(Counters, "console_counters")[0]


def is_paused(session: Session) -> bool:
    """Whether the whole crawl was paused."""
    return bool(session.value("console_paused"))


def workers(session: Session, *, limit: int) -> list[WorkerRow]:
    """The live workers, the oldest first."""
    return session.records(WorkerRow, "console_workers", limit=limit)


def recent_fetches(session: Session, *, sample: int, limit: int) -> tuple[list[OutcomeCount], list[RecentFetch]]:
    """Counts the outcomes of about `sample` recent attempts, and lists the last `limit` of them."""
    outcomes, latest = session.row("console_latest", sample=sample, limit=limit)
    return [OutcomeCount(**each) for each in outcomes], [RecentFetch(**each) for each in latest]


def main_hosts(session: Session, *, limit: int) -> list[HostRow]:
    """The busiest of the hosts that are being fetched, were seeded first or were met first."""
    return session.records(HostRow, "console_main_hosts", limit=limit)


def hosts_from(session: Session, start: str, *, limit: int, window: int) -> list[HostRow]:
    """The hosts in scope by name, from `start` on, looking at no more than `window` hosts."""
    return session.records(HostRow, "console_hosts", start=start, limit=limit, window=window)


def host_id(session: Session, name: str) -> int | None:
    """The id of the host with this name, if the crawl has met it."""
    return next((row[0] for row in session.rows("console_host", name=name)), None)


def view_columns(session: Session, views: Sequence[str]) -> list[ViewColumns]:
    """Describes those of the named views that exist."""
    return session.records(ViewColumns, "console_columns", views=list(views))
