"""An audit's transaction, and the findings that it leaves. sql/routines/96_audit.sql says how it works."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from ampelopsis.db import query
from ampelopsis.db.files import SQL
from ampelopsis.db.records.offers import Offer, Offers
from ampelopsis.db.session import Session
from ampelopsis.model import Finding, Role
from ampelopsis.web.urls import host_of


class AuditState(NamedTuple):
    external: bool
    # The crawl has not moved since the checks last ran.
    is_current: bool
    cut: list[str]
    # A digest of each of the user's checks that ran then.
    own_checks: list[str]


class AuditedHost(NamedTuple):
    host: str
    pages: int
    aliases: int
    audited_at: datetime | None
    previous_at: datetime | None
    gaps: list[dict[str, Any]]


class ListingFile(NamedTuple):
    """A sitemap or a stylesheet."""

    host_id: int
    url_id: int
    url: str
    is_sitemap: bool
    head: str
    content_hash: bytes


class ListedUrl(NamedTuple):
    """amp_listed_url: a URL that a sitemap or a stylesheet names."""

    host_id: int
    url_id: int
    kind: str
    target: str


class Question(NamedTuple):
    """A URL about which the checks need an answer, and a page that points at it."""

    url: str
    depth: int
    found_on_host: int | None
    found_on_id: int | None
    role: Role


def check_files() -> dict[str, str]:
    """The text of each built-in check, by its name."""
    return {path.stem: path.read_text("utf-8") for path in sorted((SQL / "checks").glob("*.sql"))}


def state(session: Session) -> AuditState | None:
    """None if the checks have never run."""
    return next(iter(session.records(AuditState, "audit_state")), None)


def hosts_of_seeds(session: Session, names: Collection[str]) -> list[int]:
    """The ids of the hosts that the seeds on these hosts have brought into scope."""
    ids: list[int] = session.value("hosts_of_seeds", names=list(names))
    return ids


def listing_files(session: Session) -> list[ListingFile]:
    return session.records(ListingFile, "audit_listings")


def frame_of(session: Session, file: ListingFile) -> tuple[int | None, bytes]:
    """The id of its dictionary, and its compressed body."""
    dictionary_id, frame = session.row("audit_body", hash=file.content_hash)
    return dictionary_id, frame


@contextmanager
def prepared(
    session: Session,
    host_ids: list[int] | None,
    external: bool,
    since: datetime | None,
    asked: Collection[str],
    listings: list[ListedUrl],
) -> Iterator[None]:
    """A transaction that has the temporary tables of an audit. One runs at a time."""
    query.refresh_statistics(session)
    with session.transaction():
        session.run("lock_audit")
        given = {"since": since and since.timestamp(), "asked": "\n".join(asked), "listings": listings}
        session.call("prepare_audit", host_ids=host_ids, external=external, **given)
        yield


def stored_pages(session: Session, host: str) -> dict[str, int]:
    """The depth of each, by its URL."""
    return dict(session.rows("stored_pages_of_host", host=host))


def confine_to_folder(session: Session, base: str) -> None:
    """Tells the checks of a prepared audit that the site is a folder, and so is all there."""
    session.run("confine_to_folder", base=base)


def questions(session: Session, host_ids: list[int] | None, external: bool) -> list[Question]:
    """What is yet to be asked, of the crawl's own hosts or with `external` of any."""
    return session.records(Question, "audit_questions", host_ids=host_ids, external=external)


def ask(session: Session, some: list[Question], since: datetime) -> None:
    """Queues these URLs."""
    batch = Offers()
    for each in some:
        batch.add(Offer(site=batch.site(host_of(each.url)), **each._asdict()))
    session.call("add_probes", sites=batch.sites(), offers=batch.offers, since=since.timestamp())


def count_pages(session: Session, host_ids: list[int] | None) -> int:
    """How many pages the checks can look at."""
    return int(session.value("audited_pages", host_ids=host_ids))


def redirects(session: Session) -> dict[str, str]:
    """Where each URL of the crawl's own hosts that redirects ends."""
    return dict(session.rows("audit_redirects"))


def mark_wanting_login(session: Session, urls: list[str]) -> None:
    """Tells the checks that these redirect to a login, and so were not seen."""
    session.run("mark_wanting_login", urls=urls)


def all_seeds_want_login(session: Session, host_ids: list[int] | None) -> bool:
    return bool(session.value("all_seeds_want_login", host_ids=host_ids))


def begin_checks(session: Session) -> None:
    session.run("prepare_checks")


def run_check(session: Session, problem: str, severity: str, text: str, max_rows: int) -> int:
    """Runs a built-in check. Returns how many findings it has, up to `max_rows`."""
    return int(session.rows_around("run_check", text, problem=problem, severity=severity, max_rows=max_rows)[0][0])


def end_built_in_checks(session: Session) -> None:
    """Gives the user's queries the planner that they would have anywhere else."""
    session.run("plan_as_usual")


def add_findings(session: Session, problem: str, severity: str, causes: Mapping[tuple[str, Any], Any]) -> None:
    """Adds the findings of one of the user's checks: the cause of each, by its URL and its target."""
    urls, targets = [url for url, _ in causes], [target for _, target in causes]
    session.run(
        "add_findings", problem=problem, severity=severity, urls=urls, targets=targets, causes=list(causes.values())
    )


def record(session: Session, ran: list[str], cut: list[str], external: bool, own_checks: list[str]) -> None:
    """Makes what the checks have found the findings."""
    judged = [name for name in ran if name not in cut]
    session.run("record_findings", ran=ran, judged=judged, external=external, cut=cut, own_checks=own_checks)


def close(session: Session, host_ids: list[int] | None, ran: list[str]) -> None:
    """Makes this an audit of those hosts, from which the next counts what is new and what is mended."""
    session.run("close_audit", host_ids=host_ids, ran=ran)


def hosts(session: Session, host_ids: list[int] | None) -> list[AuditedHost]:
    return session.records(AuditedHost, "audit_of_hosts", host_ids=host_ids)


def findings(session: Session, host_ids: list[int] | None, state: str) -> list[Finding]:
    """Those that are `open`, or `mended`, in the order of their URLs."""
    return session.records(Finding, "findings_in_state", host_ids=host_ids, state=state)
