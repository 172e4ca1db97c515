"""What a parser gets and hands back."""

from dataclasses import dataclass, field
from datetime import datetime
from types import SimpleNamespace
from typing import Any, NamedTuple

from ampelopsis.db.records.offers import Offers
from ampelopsis.model import Role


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
    # If the version before was read again, its records as JSON.
    earlier_items: str | None = None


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
    # As the column amp_item.unread has it.
    unread: str | None = None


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
