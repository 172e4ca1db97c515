"""What a run did to the pages that the crawl already had."""

from datetime import datetime
from typing import NamedTuple

from ampelopsis.db.session import Session


class RunStart(NamedTuple):
    # By the database's clock.
    at: datetime
    # The ids of the URLs that were fetched before, and are this run's to parse.
    unparsed: list[int]


class LostPages(NamedTuple):
    """Of a host's pages; or, with an `extractor`, of those on which that had records."""

    host: str
    extractor: str | None
    checked: int
    failed: int
    gone: int
    # A URL, and what became of it.
    example: list[str]


class LostField(NamedTuple):
    """Counts of a host's pages with a value in a field; or, with no `field`, with any record of the extractor."""

    host: str
    extractor: str
    field: str | None
    # Those that the run fetched and that had it before, and how many of these no longer do.
    had: int
    lost: int
    # Those that have it and failed in the run, and the others that have it.
    stale: int
    fresh: int
    example: str | None
    # The extractors and the parser were the same when the pages had it.
    is_same_code: bool


class RunParseErrors(NamedTuple):
    pages: int
    failed: int
    newly_failed: int
    # Those whose reading an error ended. The others have some markup that an extractor passed over.
    cut: int
    # A URL that newly failed or was cut, and its error.
    example: list[str] | None


def start(session: Session, with_unparsed: bool = False) -> RunStart:
    """Marks the beginning of a run."""
    return session.records(RunStart, "run_start", with_unparsed=with_unparsed)[0]


def lost_pages(session: Session, run: RunStart) -> list[LostPages]:
    """Counts the known pages that failed or went, wherever any did. A host's own row is before its extractors'."""
    return session.records(LostPages, "lost_pages", since=run.at)


def lost_fields(session: Session, run: RunStart) -> list[LostField]:
    """Lists the fields that a page has lost, or that are on a page which failed. An extractor is before its fields."""
    return session.records(LostField, "lost_fields", since=run.at)


def parse_errors(session: Session, run: RunStart) -> RunParseErrors:
    """Counts the pages that the run read, and those that it could not parse."""
    return session.records(RunParseErrors, "run_parse_errors", since=run.at, unparsed=run.unparsed)[0]


def hosts_asked(session: Session, run: RunStart, names: list[str]) -> set[str]:
    """Returns those of these hosts on which the run tried to fetch anything."""
    return {name for (name,) in session.rows("hosts_asked_since", since=run.at, names=names)}
