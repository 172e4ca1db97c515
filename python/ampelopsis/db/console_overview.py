"""The console's queries about the crawl as a whole: its counters, workers, hosts and views."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from psycopg import sql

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


def host_id(session: Session, name: str) -> int | None:
    """The id of the host with this name, if the crawl has met it."""
    return next((row[0] for row in session.rows("console_host", name=name)), None)


def problems_query(reasons: Sequence[str], host: str) -> str:
    """A query for the user, which gives the URLs with these reasons on one host or, with none named, on all."""
    on_host = f"\n  and host = {sql.quote(host)}" if host else ""
    where = f"reason in ({', '.join(map(sql.quote, reasons))}){on_host}"
    return f"select url, reason, status, detail, found_on from urls\nwhere {where}"


def view_columns(session: Session, views: Sequence[str]) -> list[ViewColumns]:
    """Describes those of the named views that exist, by name."""
    return session.records(ViewColumns, "console_columns", views=list(views))
