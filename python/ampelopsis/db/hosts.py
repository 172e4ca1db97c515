"""Looking up and pausing a crawl's hosts."""

from datetime import datetime
from typing import NamedTuple

from ampelopsis.db import tasks
from ampelopsis.db.session import Session
from ampelopsis.web.urls import host_of


class HostFacts(NamedTuple):
    """A host, as it bears on one URL."""

    seed_name: str | None
    paused: bool
    next_fetch_at: datetime | None
    waits_for_address: str | None
    in_scope: bool
    scope: str
    robots: str | None


class SeedOutcome(NamedTuple):
    host: str
    url: str
    final_url: str
    reason: str | None
    detail: str | None


class GivenUpHost(NamedTuple):
    host: str
    detail: str


def ids_named(session: Session, name: str) -> list[int]:
    """Returns the ids of the hosts that a [host:NAME] section of this name applies to."""
    return list(session.value("hosts_covered", name=name))


def unmatched_sections(session: Session, names: list[str]) -> list[str]:
    """Returns those of these [host:NAME] sections that apply to no host."""
    return [name for (name,) in session.rows("unmatched_sections", names=names)] if names else []


def set_paused(session: Session, host_ids: list[int] | None, paused: bool, keep_own: bool = False) -> None:
    """Pauses or resumes these hosts, or all for None. `keep_own` leaves paused those that were paused by name."""
    tasks.finish_open(session, "pause")
    tasks.finish(session, session.value("pause", host_ids=host_ids, paused=paused, keep_own=keep_own))


def facts(session: Session, url: str) -> HostFacts | None:
    """Returns what the crawl knows of a URL's host, if it has met that host."""
    return next(iter(session.records(HostFacts, "host_facts", host=host_of(url), url=url)), None)


def seeds_without_pages(session: Session) -> list[SeedOutcome]:
    """For each seeded host that is finished and gave no page, tells how one of its seeds ended."""
    return session.records(SeedOutcome, "seeds_without_pages")


def given_up(session: Session) -> list[GivenUpHost]:
    """Lists the hosts that the crawl has stopped trying, and why."""
    return session.records(GivenUpHost, "hosts_given_up")
