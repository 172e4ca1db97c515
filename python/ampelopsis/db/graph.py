"""Reading the whole link graph in batches, and storing ranks.

These queries read a row for every URL, so their records are built by position, which is quicker.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ampelopsis.db.session import Session


class NodeRow(NamedTuple):
    id: int
    host_id: int
    # Its own id, or that of the page at the end of its redirects.
    page_id: int
    seed: bool
    url: str


class PackedLinks(NamedTuple):
    """Many pages' links, as big-endian arrays."""

    last_key: list[int]
    # An int64 URL id, and an int32 number of links, for each row of amp_link.
    sources: bytes
    counts: bytes
    # A letter, and an int32 length before an int64 URL id, for each link.
    kinds: str
    targets: bytes


class RankColumns(NamedTuple):
    """A depth or distance of -1 is stored as null."""

    host_ids: list[int]
    url_ids: list[int]
    ranks: list[float]
    depths: list[int]
    distances: list[int]


class RankedPage(NamedTuple):
    url: str
    rank: float
    click_depth: int | None
    paydirt_distance: int | None


class UrlRow(NamedTuple):
    host_id: int
    id: int
    url: str
    seed: bool
    priority: int
    redirect_id: int | None
    is_page: bool
    was_requested: bool
    is_trap: bool
    in_sitemap: bool


class LinksRow(NamedTuple):
    host_id: int
    url_id: int
    part: int
    target_ids: list[int]
    kinds: str


def nodes(session: Session) -> Iterator[list[NodeRow]]:
    """Yields, in batches, the URLs that are pages or redirect to one."""
    host_id = url_id = 0
    while rows := list(map(NodeRow._make, session.rows("graph_nodes", host_id=host_id, url_id=url_id))):
        host_id, url_id = rows[-1].host_id, rows[-1].id
        yield rows


def packed_links(session: Session) -> Iterator[PackedLinks]:
    """Yields every link, in batches that numpy can read without a loop."""
    host_id = url_id = part = 0
    while (batch := session.records(PackedLinks, "graph_links", host_id=host_id, url_id=url_id, part=part)[0]).last_key:
        host_id, url_id, part = batch.last_key
        yield batch


def replace_ranks(session: Session, batches: Iterable[RankColumns]) -> None:
    """Replaces all stored ranks, in one transaction."""
    with session.transaction():
        session.run("lock_ranks")
        session.run("clear_ranks")
        for batch in batches:
            session.call("add_ranks", **batch._asdict())


def best_ranked(session: Session, max_rows: int, by_paydirt: bool) -> list[RankedPage]:
    """Lists the pages with the highest rank, or those nearest to a page that paydirt_rx matches."""
    return session.records(RankedPage, "best_ranked", max_rows=max_rows, by_paydirt=by_paydirt)


def robots_files(session: Session) -> dict[tuple[str, str], str]:
    """Returns every stored robots.txt, by scheme and host."""
    return {(scheme, host): body for scheme, host, body in session.rows("all_robots")}


def urls(session: Session) -> Iterator[UrlRow]:
    """Yields every URL but those of sitemaps."""
    host_id = url_id = 0
    while rows := session.rows("simulated_urls", host_id=host_id, url_id=url_id):
        host_id, url_id = rows[-1][:2]
        yield from map(UrlRow._make, rows)


def links(session: Session) -> Iterator[LinksRow]:
    """Yields every page's links, in the order in which the page has them."""
    host_id = url_id = part = 0
    while rows := session.rows("simulated_links", host_id=host_id, url_id=url_id, part=part):
        host_id, url_id, part = rows[-1][:3]
        yield from map(LinksRow._make, rows)
