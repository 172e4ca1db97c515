"""Looking up URLs, queueing them again and purging them. Where an argument filters, None matches all."""

from datetime import datetime
from typing import Any, NamedTuple

from ampelopsis.db import tasks
from ampelopsis.db.session import Session
from ampelopsis.model import FAILED_REASONS, Role
from ampelopsis.web.urls import host_of


class UrlFacts(NamedTuple):
    url: str
    state: str
    reason: str | None
    detail: str | None
    status: int | None
    depth: int
    redirect_to: str | None
    final_url: str | None
    role: Role
    due_at: datetime | None


class UrlSelection(NamedTuple):
    """The URLs that match all of these."""

    urls: list[str] | None
    host_ids: list[int] | None
    pattern: str | None


def with_known_scheme(session: Session, url: str) -> str:
    """Returns an https URL, or its http twin if that is the one that the crawl knows."""
    return str(session.value("likely_url", url=url, host=host_of(url)))


def facts(session: Session, url: str) -> UrlFacts | None:
    """Returns a URL's state, or None if the crawl has not seen it."""
    return next(iter(session.records(UrlFacts, "url_facts", url=url)), None)


def trail(session: Session, url: str, max_steps: int) -> list[tuple[str, str]]:
    """Lists the URLs from a seed down to this one, each with how it was found."""
    return [(step, via or "link") for step, via in session.rows("trail", url=url, max_steps=max_steps)]


def attempts(session: Session, url: str) -> list[dict[str, Any]]:
    """Lists the requests for a URL, the oldest first, as `Explanation.attempts` has them."""
    return session.dicts("attempts", url=url)


def retry(session: Session, host_ids: list[int] | None, reasons: list[str] | None, statuses: list[int] | None) -> int:
    """Queues again the failed URLs, or those with `reasons`. Returns how many."""
    return tasks.run(session, "retry", host_ids, reasons=reasons, statuses=statuses)


def recrawl(session: Session, host_ids: list[int] | None, older_than: float | None) -> int:
    """Queues again the URLs that were last requested more than `older_than` seconds ago. Returns how many."""
    return tasks.run(session, "recrawl", host_ids, older_than=older_than, unrequested=[*FAILED_REASONS, "robots"])


def count(session: Session, selection: UrlSelection) -> int:
    """Counts the URLs that a purge would delete."""
    return int(session.value("count_selection", **selection._asdict()))


def start_purge(session: Session, selection: UrlSelection) -> int:
    """Starts the task that deletes URLs and all that is stored of them but their bodies. Returns its id."""
    return int(session.value("purge", **selection._asdict()))
