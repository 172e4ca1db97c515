"""The console's queries about what a crawl has found: findings, records and changes."""

from datetime import datetime
from typing import Any, NamedTuple

from ampelopsis.db.session import Session
from ampelopsis.model import Severity


class FindingCount(NamedTuple):
    problem: str
    severity: Severity
    number: int


class FindingRow(NamedTuple):
    """A finding. It stands for `findings` of its problem, on `pages` pages, which all have its target."""

    url: str
    target_url: str | None
    detail: str
    is_new: bool
    pages: int
    findings: int


class ExtractorRow(NamedTuple):
    """An extractor, or a function of the user's parser, which has no view and no fixed fields."""

    name: str
    view: str | None
    fields: list[str]
    records: int
    unread: int


class RecordRow(NamedTuple):
    url: str
    data: dict[str, Any]
    # The field, the text and the problem of each value that could not be read.
    unread: list[list[str]]


class UnreadRow(NamedTuple):
    url: str
    field: str
    text: str
    problem: str


class FeedEntry(NamedTuple):
    cursor: int
    # None if its page or its version has since been dropped.
    change: str | None


class PageChangeRow(NamedTuple):
    url: str
    title: str | None
    change: str
    changed_at: datetime
    # The version whose diff shows it, if that is kept.
    version: int | None


class RecordChangeRow(NamedTuple):
    url: str
    extractor: str
    key: str | None
    position: int
    change: str
    field: str | None
    old: str | None
    new: str | None
    changed_at: datetime
    version: int | None


def finding_counts(session: Session, cap: int) -> list[FindingCount]:
    """How many findings each problem has, up to `cap`."""
    return session.records(FindingCount, "console_finding_counts", cap=cap)


def count_of_target(session: Session, problem: str, target: str, any_fragment: bool, cap: int) -> int:
    """With `any_fragment`, here and below, targets that differ only in their fragments are one."""
    which = {"problem": problem, "target": target, "any_fragment": any_fragment}
    return int(session.value("console_findings_of_target", **which, cap=cap))


def findings(
    session: Session, problem: str, target: str | None, any_fragment: bool, skip: int, limit: int
) -> list[FindingRow]:
    """A problem's findings, or those with one target, a row for each."""
    which = {"problem": problem, "target": target, "any_fragment": any_fragment}
    return session.records(FindingRow, "console_findings", **which, skip=skip, max_rows=limit)


def findings_by_target(session: Session, problem: str, any_fragment: bool, skip: int, limit: int) -> list[FindingRow]:
    """A row for each target. It reads all the problem's findings."""
    which = {"problem": problem, "any_fragment": any_fragment}
    return session.records(FindingRow, "console_findings_by_target", **which, skip=skip, max_rows=limit)


def extractors(session: Session, cap: int) -> list[ExtractorRow]:
    """By name, with their records on current pages and their unread values counted up to `cap`."""
    return session.records(ExtractorRow, "console_extractors", cap=cap)


def current_records(session: Session, extractor: str, skip: int, limit: int, max_length: int) -> list[RecordRow]:
    """In the order in which their pages were found."""
    return session.records(
        RecordRow, "console_records", extractor=extractor, skip=skip, max_rows=limit, max_length=max_length
    )


def unread_values(session: Session, extractor: str, skip: int, limit: int) -> list[UnreadRow]:
    return session.records(UnreadRow, "console_unread_values", extractor=extractor, skip=skip, max_rows=limit)


def page_feed(session: Session, upto: int, cap: int) -> list[FeedEntry]:
    """The changes of pages, backwards from a cursor."""
    return list(map(FeedEntry._make, session.rows("console_page_feed", upto=upto, cap=cap)))


def record_feed(session: Session, upto: int, cap: int) -> list[FeedEntry]:
    """The changes of records, backwards from a cursor."""
    return list(map(FeedEntry._make, session.rows("console_record_feed", upto=upto, cap=cap)))


def page_changes(session: Session, cursors: list[int]) -> list[PageChangeRow]:
    return session.records(PageChangeRow, "console_page_changes", cursors=cursors)


def record_changes(session: Session, cursors: list[int]) -> list[RecordChangeRow]:
    return session.records(RecordChangeRow, "console_record_changes", cursors=cursors)
