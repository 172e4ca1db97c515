"""How far a crawl is, who works on it, and whether its bookkeeping is sound."""

from datetime import datetime
from typing import NamedTuple

from ampelopsis.db import indexing
from ampelopsis.db.session import Session
from ampelopsis.model import FAILED_REASONS, FLAWED_REASONS, SKIPPED_REASONS, Status
from ampelopsis.readers import DOCUMENT_READERS
from ampelopsis.readers.documents.media_types import BY_EXTENSION, VAGUE


class Waiting(NamedTuple):
    # How many queued URLs are on paused hosts.
    paused: int
    # When the first of the others may be requested.
    due_at: datetime | None


class AbsentInstance(NamedTuple):
    instance: str
    queued: int


class LiveWorker(NamedTuple):
    name: str
    stage: str
    instance: str | None
    hosts: int
    claimed: int


class ReasonCount(NamedTuple):
    state: str
    reason: str
    urls: int


class CutFilters(NamedTuple):
    host: str
    urls: int
    names: list[str]


class ParseErrors(NamedTuple):
    pages: int
    # The URL and the error of one of them.
    example: list[str] | None


class PageAges(NamedTuple):
    oldest: float
    newest: float


class Inconsistency(NamedTuple):
    what: str
    times: int
    examples: list[str]


def counters(session: Session) -> Status:
    """Returns the crawl's counters and its live workers."""
    return Status(**session.dicts("status")[0], unindexed=indexing.backlog(session))


def waiting(session: Session) -> Waiting:
    """Tells why queued URLs are not being fetched now."""
    return session.records(Waiting, "waiting")[0]


def needs_browser(session: Session) -> bool:
    """Tells whether some pages wait for a browser while no `drive` worker runs."""
    return bool(session.value("waiting_for_browser"))


def absent_instances(session: Session) -> list[AbsentInstance]:
    """Lists the instances that have queued URLs and no live downloader."""
    return session.records(AbsentInstance, "absent_instances")


def workers(session: Session) -> list[LiveWorker]:
    """Lists the live workers, by stage and name."""
    return session.records(LiveWorker, "workers")


def has_workers(session: Session) -> bool:
    """Tells whether any worker is live."""
    return bool(session.value("has_workers"))


def claimed_jobs(session: Session) -> set[int]:
    """Returns the ids of the parse jobs that live workers hold."""
    return set(session.value("claimed_jobs"))


def reason_counts(session: Session) -> list[ReasonCount]:
    """Counts the URLs that failed, were skipped or are flawed, by state and reason."""
    return session.records(ReasonCount, "reasons", reasons=[*FAILED_REASONS, *SKIPPED_REASONS, *FLAWED_REASONS])


def skipped_documents(session: Session) -> int:
    """Counts the URLs that were skipped for their type, and that `documents = true` would read."""
    known = {"media_types": DOCUMENT_READERS, "vague_types": VAGUE, "extensions": BY_EXTENSION}
    return int(session.value("skipped_documents", **{name: list(values) for name, values in known.items()}))


def cut_filters(session: Session) -> list[CutFilters]:
    """Counts each host's combinations of filters that were cut, and names their parameters. The most come first."""
    return session.records(CutFilters, "cut_filters")


def parse_errors(session: Session) -> ParseErrors:
    """Counts the pages on which parsing failed."""
    return session.records(ParseErrors, "parse_errors")[0]


def page_ages(session: Session) -> PageAges:
    """Returns the seconds since the oldest and the newest page were fetched. The crawl must have a page."""
    return session.records(PageAges, "page_ages")[0]


def inconsistencies(session: Session) -> list[Inconsistency]:
    """Looks for stranded URLs, missing bodies and wrong counters."""
    return session.records(Inconsistency, "inconsistencies")
