"""What a downloader gets and hands back."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ampelopsis.db.records.offers import Offers
from ampelopsis.db.records.parsing import (
    ParseReceipt,
)
from ampelopsis.model import Role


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
