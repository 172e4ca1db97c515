"""The records that workers hand to the database, and get back from it.

A record that is sent has the fields of a composite type in sql/routines/, matched by name; its docstring names the
type, which explains the fields. A *place* is a position in a list that is sent along, counted from 1 as in SQL.
"""

from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, NamedTuple

from ampelopsis.model import Outlook, Role
from ampelopsis.web.urls import domain_of, folder_of


class Site(NamedTuple):
    """amp_site: a host that offers refer to."""

    name: str
    domain: str


class Offer(NamedTuple):
    """amp_offer: a URL that a seed, a link, a redirect or a sitemap proposes for the crawl."""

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
    """The URLs that one call offers, each once, and their hosts."""

    def __init__(self) -> None:
        self.offers: list[Offer] = []
        self._places: dict[str, int] = {}
        self._sites: dict[str, int] = {}

    def site(self, host: str) -> int:
        """Returns the host's place among the sites."""
        return self._sites.setdefault(host, len(self._sites) + 1)

    def sites(self) -> list[Site]:
        return [Site(host, domain_of(host)) for host in self._sites]

    def add(self, offer: Offer) -> int:
        """Returns the URL's place among the offers. Of two offers of one URL, the stronger stands."""
        place = self._places.setdefault(offer.url, len(self.offers) + 1)
        if place > len(self.offers):
            self.offers.append(offer)
        else:
            first = self.offers[place - 1]
            best = min(first, offer, key=_weakness)
            self.offers[place - 1] = best._replace(
                guessed=best.guessed and (best.seed or first.guessed == offer.guessed),
                in_sitemap=first.in_sitemap or offer.in_sitemap,
                needed=first.needed or offer.needed,
                options=offer.options or first.options,
            )
        return place

    def as_seeds(self) -> dict[str, Any]:
        """The arguments of amp_add_seeds. One host's rows are neighbours in every index, so they go together."""
        offers = sorted(self.offers, key=attrgetter("site"))
        folders = {folder_of(offer.url): offer for offer in offers}
        return {"sites": self.sites(), "offers": offers, "folders": list(folders.values())}


def _weakness(offer: Offer) -> tuple[bool | int, ...]:
    return offer.role == "asset", offer.reason is not None, offer.role != "sitemap", not offer.seed, offer.depth


class InboxReceipt(NamedTuple):
    """amp_inbox_receipt: a row from enqueue() was admitted, or has this problem."""

    id: int
    problem: str | None


class Heartbeat(NamedTuple):
    """What amp_send_heartbeat answers."""

    epoch: int
    # It removed a dead worker, and there may be more.
    reaped: bool
    # It took a step of a task that no command attends to.
    upkeep: bool
    outlook: Outlook
    inbox: bool


# Parsing


class StoredFetch(NamedTuple):
    """A body to parse, as amp_claim_jobs gives it. `url` is None if it was purged meanwhile."""

    url: str
    depth: int
    role: Role
    status: int
    content_type: str
    head: str
    fetched_at: datetime
    parser: str | None
    meta: Any
    host_id: int = 0
    url_id: int = 0
    attempt: int = 0
    hops: int = 0
    streak: int = 0
    mark: int | None = None
    content_hash: bytes = b""
    is_current: bool = True
    job_id: int = 0
    dictionary_id: int | None = None
    frame: bytes = b""


class Parse(NamedTuple):
    """amp_parse: a body was parsed, and what went wrong if anything did."""

    host_id: int
    url_id: int
    attempt: int
    depth: int
    reason: str | None = None
    detail: str | None = None


class LinkPart(NamedTuple):
    """amp_link_part: one row's worth of a page's links."""

    host_id: int
    url_id: int
    part: int
    first: int
    last: int
    kinds: str
    anchors: str


class NewItem(NamedTuple):
    """amp_new_item: a record that was extracted from a page."""

    host_id: int
    url_id: int
    attempt: int
    position: int
    extractor: str
    data: str


class NewVariant(NamedTuple):
    """amp_new_variant: a page as evidence on one of its query parameters."""

    host_id: int
    url_id: int
    url: str
    name: str
    value: str
    rest: str
    digest: int
    linked_digest: int


class NewListing(NamedTuple):
    """amp_listing: a page as evidence on the filters of its path."""

    host_id: int
    url_id: int
    evidence: str


@dataclass
class ParseBatch:
    """What a parser has read since its last call. A target id below zero is the offer in that place."""

    parses: list[Parse] = field(default_factory=list)
    # Each has an attribute for every column of amp_document.
    documents: list[SimpleNamespace] = field(default_factory=list)
    offers: Offers = field(default_factory=Offers)
    parts: list[LinkPart] = field(default_factory=list)
    target_hosts: list[int] = field(default_factory=list)
    target_ids: list[int] = field(default_factory=list)
    items: list[NewItem] = field(default_factory=list)
    variants: list[NewVariant] = field(default_factory=list)
    listings: list[NewListing] = field(default_factory=list)

    def arguments(self) -> dict[str, Any]:
        given = vars(self) | {"link_sites": self.offers.sites(), "link_offers": self.offers.offers}
        del given["offers"]
        return given


class ParseReceipt(NamedTuple):
    """The ids that a ParseBatch's sites and offers got, and the parameters that are known to tell pages apart."""

    host_ids: list[int]
    url_ids: list[int]
    telling: list[tuple[int, str]] | None


# Downloading


class Body(NamedTuple):
    """amp_new_body: a compressed body."""

    hash: bytes
    size: int
    dictionary_id: int | None
    frame: bytes


class FetchResult(NamedTuple):
    """amp_result: what became of a claim."""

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


class RobotsFile(NamedTuple):
    """amp_robots_file: an origin's robots.txt, or why it could not be had."""

    host_id: int
    scheme: str
    failures: int
    body: str | None
    reason: str | None
    detail: str | None


class CookieChange(NamedTuple):
    """amp_cookie_change: a cookie that was set or, with no line, removed."""

    domain: str
    key: str
    line: str | None


class NewDictionary(NamedTuple):
    """amp_new_dictionary: a zstd dictionary that a downloader has trained."""

    id: int
    host_id: int
    data: bytes


@dataclass
class FetchBatch:
    """What a downloader has gathered since its last exchange."""

    bodies: dict[bytes, Body] = field(default_factory=dict)
    results: list[FetchResult] = field(default_factory=list)
    offers: Offers = field(default_factory=Offers)
    # The ids of seeds whose guessed https is to become http.
    fall_backs: list[int] = field(default_factory=list)
    robots: dict[tuple[int, str], RobotsFile] = field(default_factory=dict)
    cookies: dict[tuple[str, str], str | None] = field(default_factory=dict)
    dictionaries: list[NewDictionary] = field(default_factory=list)

    def arguments(self) -> dict[str, Any]:
        return vars(self) | {
            # In one order for all workers, or two that store the same two bodies would deadlock.
            "bodies": [self.bodies[key] for key in sorted(self.bodies)],
            "sites": self.offers.sites(),
            "offers": self.offers.offers,
            "robots": list(self.robots.values()),
            "cookies": [CookieChange(*key, line) for key, line in self.cookies.items()],
        }


class HostReport(NamedTuple):
    """amp_report: how a leased host stands, and whether the downloader gives it back."""

    host_id: int
    epoch: int
    release: bool = False
    wait: float = 0.0
    crawl_delay: float = 0.0
    backoff: float = 0.0
    trouble: float = 0.0
    gave_up_reason: str | None = None
    gave_up_detail: str | None = None
    state: str | None = None
    needs_browser: bool = False
    waits_for_address: str | None = None


class Want(NamedTuple):
    """amp_want: how many more URLs a downloader would claim on a host."""

    host_id: int
    urls: int
    page_limit: int | None


class AddressAsk(NamedTuple):
    """amp_address_ask: the part of an address's rate that a downloader asks for."""

    address: str
    wanted: float
    in_use: float
    budget: float


@dataclass
class Holdings:
    """What a downloader holds, and what more it wants."""

    # How many hosts it has leased, and how many it could.
    leases: int
    capacity: int
    reports: list[HostReport] = field(default_factory=list)
    # The claims that it keeps, as two parallel lists.
    held_hosts: list[int] = field(default_factory=list)
    held_urls: list[int] = field(default_factory=list)
    suspect: int | None = None
    wants: list[Want] = field(default_factory=list)
    page_limit: int | None = None
    wants_dictionary_id: bool = False
    addresses: list[AddressAsk] = field(default_factory=list)


class HostAccess(NamedTuple):
    """What the user has allowed for a host by seeding it."""

    # It may resolve to a private address.
    trusted: bool = False
    # A login may travel to it unencrypted.
    seeded_over_http: bool = False


class LeasedHost(NamedTuple):
    """A host that amp_lease_hosts has just leased."""

    id: int
    name: str
    seed_name: str | None
    trusted: bool
    seeded_over_http: bool
    # Whether it has ever answered.
    reached: bool
    # Seconds until its next request may start, and until its next URL is due.
    wait: float
    work_in: float
    backoff: float
    trouble: float
    gave_up: tuple[str, str] | None
    # By scheme.
    robots: dict[str, dict[str, Any]] | None
    state: dict[str, Any] | None
    # Its id, and its data in base 64.
    dictionary: tuple[int, str] | None


class HostClaims(NamedTuple):
    """What amp_claim_urls gives for one host."""

    # The fields of each Claim.
    urls: list[dict[str, Any]] | None
    drained: bool
    cookies: list[str] | None
    # The query parameters that the crawl has learned to drop.
    ignored: list[str]


class ExchangeReply(NamedTuple):
    """What amp_exchange answers."""

    epoch: int
    # The hosts that it must give back, because the user has steered them.
    revoked: list[int]
    claims: dict[int, HostClaims]
    hosts: list[LeasedHost]
    # How many hosts are this worker's fair share, and how many workers of its stage have none.
    share: int
    idle_rivals: int
    # Nothing was claimed, because the parsers are far behind.
    throttled: bool
    parsed: ParseReceipt | None
    dictionary_id: int | None
    # Its share of each address that it asked about, and its addresses at which another downloader lacks its own.
    grants: dict[str, float]
    contested: list[str]

    @classmethod
    def from_json(cls, reply: dict[str, Any]) -> "ExchangeReply":
        reply["claims"] = {int(key): HostClaims(**each) for key, each in (reply["claims"] or {}).items()}
        reply["hosts"] = [LeasedHost(**each) for each in reply["hosts"] or ()]
        reply["parsed"] = reply["parsed"] and ParseReceipt(**reply["parsed"])
        return cls(**reply)


# Indexing


class Made(NamedTuple):
    """amp_made: a product was made of a page, or has this problem; or with no source, is to be forgotten."""

    host_id: int
    url_id: int
    source: int | None
    recipe: int
    problem: str | None = None


class NewContent(NamedTuple):
    """amp_new_content: a page's main content."""

    host_id: int
    url_id: int
    title: str | None
    markdown: str
    words: int
    author: str | None
    published_at: float | None


class NewPassage(NamedTuple):
    """amp_new_passage: one piece of a content."""

    host_id: int
    url_id: int
    position: int
    fragment: str | None
    headings: str
    text: str
