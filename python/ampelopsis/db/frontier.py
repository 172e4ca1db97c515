"""The frontier: how workers share a crawl. The statements are in sql/routines/.

States. A URL is `queued`, then `fetched`, `failed` or `skipped`. A queued URL is in exactly one of
three places that count: the queue (due), the timers (due later) or a downloader's claim. A stored
body is in a parse job until what it says is stored. The crawl is complete when no URL is queued and
no job is left.

Guarantees.
  * Each hand-over is one statement, so it happens whole or not at all, and nothing needs repair.
  * A host is leased to one downloader at a time, which keeps its delay and connection limit.
  * Every hand-over names its worker, and fails once that worker's row is gone.
  * Whoever writes a host's URLs or queue holds the host's row lock. So a parser that enqueues and a
    downloader that finds the host empty cannot miss each other. Hosts are locked in order of id; the
    rare walk along redirects or links that breaks this order may deadlock, and is then sent again.

Failures.
  * A worker's connection closes: the next heartbeat of any other worker gives its claims back.
  * A worker freezes, is cut off, or dies behind a pooler: the same after `lease_seconds`.
  * Either way each claim gets a strike. With two, it is worked on alone; with five, it is `crashed`.
  * A request that was made but not stored is made again. A result is stored once.
  * The rules change under a worker: the epoch moves, and what it judged by the old ones is void.
  * A notification is lost: workers also look three times a second.

The records here mirror composite types in the routines, field for field.
"""

import os
import socket
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from ampelopsis.config.settings import Settings
from ampelopsis.db import schema
from ampelopsis.db.session import Session
from ampelopsis.model import Outlook, Role
from ampelopsis.web.urls import domain_of, folder_of


class Offer(NamedTuple):
    url: str
    site: int
    depth: int
    reason: str | None = None
    role: Role = "page"
    found_on_host: int | None = None
    found_on_id: int | None = None
    seed: bool = False
    guessed: bool = False
    in_sitemap: bool = False
    hops: int = 0
    streak: int = 0
    mark: int | None = None
    needed: bool = False
    options: str | None = None


class Offers:
    """The URLs that one hand-over offers, each once. Places count from 1, as in SQL."""

    def __init__(self) -> None:
        self.offers: list[Offer] = []
        self._places: dict[str, int] = {}
        self._sites: dict[str, int] = {}

    def site(self, host: str) -> int:
        return self._sites.setdefault(host, len(self._sites) + 1)

    def sites(self) -> list[tuple[str, str]]:
        return [(host, domain_of(host)) for host in self._sites]

    def add(self, offer: Offer) -> int:
        """Of two offers of one URL, the one with the better claim stands."""
        place = self._places.setdefault(offer.url, len(self.offers) + 1)
        if place > len(self.offers):
            self.offers.append(offer)
        else:
            first = self.offers[place - 1]
            best = min(first, offer, key=_weakness)
            self.offers[place - 1] = best._replace(
                in_sitemap=first.in_sitemap or offer.in_sitemap,
                needed=first.needed or offer.needed,
                options=offer.options or first.options,
            )
        return place

    def as_seeds(self) -> tuple[list[tuple[str, str]], list[Offer], list[Offer]]:
        """The arguments of amp_add_seeds. One host's rows are neighbours in every index, so they go together."""
        offers = sorted(self.offers, key=attrgetter("site"))
        return self.sites(), offers, list({folder_of(offer.url): offer for offer in offers}.values())


def _weakness(offer: Offer) -> tuple[bool | int, ...]:
    return offer.role == "asset", offer.reason is not None, offer.role != "sitemap", not offer.seed, offer.depth


class Body(NamedTuple):
    hash: bytes
    size: int
    dictionary_id: int | None
    frame: bytes


class Result(NamedTuple):
    host_id: int
    url_id: int
    state: str
    reason: str | None = None
    detail: str | None = None
    role: Role | None = None
    duration_ms: int | None = None
    age: float | None = None
    status: int | None = None
    size: int | None = None
    content_hash: bytes | None = None
    content_type: str | None = None
    head: str | None = None
    retry_in: float | None = None
    redirect: int | None = None
    job: int | None = None
    unchanged: bool = False
    score: int | None = None
    rendered: bool | None = None


class Report(NamedTuple):
    host_id: int
    epoch: int
    release: bool
    wait: float
    crawl_delay: float
    backoff: float
    trouble: float
    gave_up_reason: str | None
    gave_up_detail: str | None
    state: str | None
    needs_browser: bool


class Want(NamedTuple):
    host_id: int
    urls: int
    page_limit: int | None


class RobotsFile(NamedTuple):
    host_id: int
    scheme: str
    failures: int
    body: str | None
    reason: str | None
    detail: str | None


@dataclass
class Delivery:
    """What a downloader has gathered since its last exchange."""

    bodies: dict[bytes, Body] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    offers: Offers = field(default_factory=Offers)
    fall_backs: list[int] = field(default_factory=list)
    robots: dict[tuple[int, str], RobotsFile] = field(default_factory=dict)
    cookies: dict[tuple[str, str], str | None] = field(default_factory=dict)
    dictionaries: list[tuple[int, int, bytes]] = field(default_factory=list)


class Stored(NamedTuple):
    """A body to parse. `url` is None if it was purged meanwhile."""

    job_id: int
    host_id: int
    url_id: int
    attempt: int
    url: str
    depth: int
    role: Role
    hops: int
    streak: int
    mark: int | None
    content_type: str
    head: str
    content_hash: bytes
    dictionary_id: int | None
    frame: bytes
    status: int
    fetched_at: datetime
    is_current: bool
    parser: str | None
    meta: Any


class Parsed(NamedTuple):
    host_id: int
    url_id: int
    attempt: int
    depth: int
    is_page: bool
    reason: str | None = None
    detail: str | None = None
    noindex: bool = False
    title: str | None = None
    description: str | None = None
    lang: str | None = None
    canonical: str | None = None
    text: str | None = None
    digest: int | None = None


class LinkPart(NamedTuple):
    host_id: int
    url_id: int
    part: int
    first: int
    last: int
    kinds: str
    anchors: str


@dataclass
class Findings:
    """What a parser has read in its jobs. A target below zero is the offer in that place."""

    documents: list[Parsed] = field(default_factory=list)
    offers: Offers = field(default_factory=Offers)
    parts: list[LinkPart] = field(default_factory=list)
    target_hosts: list[int] = field(default_factory=list)
    target_ids: list[int] = field(default_factory=list)
    # The fields of amp_new_item and amp_new_variant.
    items: list[tuple[int, int, int, int, str, str]] = field(default_factory=list)
    variants: list[tuple[int, int, str, str, str, str, int, int]] = field(default_factory=list)

    def arguments(self) -> tuple[Any, ...]:
        offers, links = (self.offers.sites(), self.offers.offers), (self.parts, self.target_hosts, self.target_ids)
        return self.documents, *offers, *links, self.items, self.variants


class Heartbeat(NamedTuple):
    epoch: int
    buried: bool
    outlook: Outlook
    inbox: bool


class Frontier:
    """One worker's side of the protocol, for as long as its connection lasts."""

    def __init__(self, session: Session, stage: str, settings: Settings, follow: bool) -> None:
        self.session = session
        self._follow = follow
        name = f"{socket.gethostname()}:{os.getpid()}"
        with schema.unchanged(session):
            self.id: int = session.value("join", stage, name, settings.instance, settings.lease_seconds, session.pooled)

    def tend(self) -> Heartbeat:
        return Heartbeat(**self.session.call("tend", self.id, self._follow).json())

    def send_tend(self) -> None:
        self.session.send("tend", self.id, self._follow)

    def leave(self) -> None:
        if self.session.busy:
            self.session.finish()
        self.session.call("leave", self.id)

    def send_exchange(
        self,
        epoch: int,
        delivery: Delivery,
        *,
        reports: list[Report],
        held_hosts: list[int],
        held: list[int],
        suspect: int | None,
        wants: list[Want],
        page_limit: int | None,
        holding: int,
        capacity: int,
        wants_dictionary_id: bool,
        found: Findings | None,
    ) -> None:
        # In one order for all workers, or two that store the same two bodies would deadlock.
        bodies = [delivery.bodies[key] for key in sorted(delivery.bodies)]
        cookies = [(*key, line) for key, line in delivery.cookies.items()]
        self.session.send(
            "exchange_findings" if found else "exchange",
            *(self.id, epoch, bodies, delivery.results, delivery.offers.sites(), delivery.offers.offers),
            *(delivery.fall_backs, reports, list(delivery.robots.values()), cookies, delivery.dictionaries),
            *(held_hosts, held, suspect, wants, page_limit, holding, capacity, wants_dictionary_id),
            *(found.arguments() if found else ()),
        )

    def claim_jobs(self, after: int, max_pages: int, max_bytes: int) -> list[Stored]:
        return list(map(Stored._make, self.session.call("claim_jobs", self.id, after, max_pages, max_bytes).rows()))

    def finish_jobs(self, epoch: int, found: Findings) -> Any:
        return self.session.call("finish_jobs", self.id, epoch, *found.arguments()).json()


def seed(session: Session, batches: Iterable[Offers], instance: str | None) -> int:
    """Returns how many are new. The next batch is made while the database takes in the last."""
    added = 0
    with schema.unchanged(session):
        session.rows("begin_seeding", session.pooled)
    try:
        for batch in batches:
            values = session.encode("seed", *batch.as_seeds(), instance)
            if session.busy:
                added += session.finish().rows()[0][0]
            session.send_encoded("seed", values)
    finally:
        if session.busy and not session.connection.closed:
            added += session.finish().rows()[0][0]
        if not session.connection.closed:
            session.rows("end_seeding", session.pooled)
    return added
