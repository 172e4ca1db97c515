"""URLs that are offered to the crawl, and a worker's heartbeat."""

from operator import attrgetter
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
