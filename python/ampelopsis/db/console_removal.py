"""What the console reads in order to remove a site."""

from typing import NamedTuple

from ampelopsis.db.session import Session
from ampelopsis.model import SKIPPED_REASONS


class SiteHost(NamedTuple):
    """One of a site's hosts, with its counters."""

    id: int
    name: str
    pages: int
    queued: int
    failed: int


class Removal(NamedTuple):
    """The task that purges a site."""

    task: int
    site: str


def hosts_of(session: Session, site: str) -> list[SiteHost]:
    """Lists a host, and those that its seeds redirected to. Its name on another port is another site."""
    return session.records(SiteHost, "removal_hosts", name=site)


def count_skipped(session: Session, host_ids: list[int], *, cap: int) -> dict[int, int]:
    """Counts each host's skipped URLs, no further than `cap`."""
    rows = session.rows("removal_skipped", host_ids=host_ids, reasons=list(SKIPPED_REASONS), cap=cap)
    return {row[0]: row[1] for row in rows}


def domain_seed(session: Session, host_ids: list[int]) -> str | None:
    """Returns another host whose match_domain keeps one of these in scope, if there is one."""
    return session.value("removal_domain_seed", host_ids=host_ids) or None


def unfinished(session: Session) -> list[Removal]:
    """Lists the removals that have begun and not ended, the oldest first."""
    return session.records(Removal, "removal_tasks")
