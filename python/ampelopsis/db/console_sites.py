"""The console's queries about sites: their figures, their waits and what is wrong with them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from ampelopsis.db.session import Session


class SiteTrouble(NamedTuple):
    """What is wrong with a site as a whole, and a URL that shows it."""

    kind: Literal["no_page", "signed_out", "given_up", "down", "retrying"]
    reason: str | None
    detail: str | None
    url: str | None = None

    @property
    def is_final(self) -> bool:
        """Whether the crawl has stopped trying."""
        return self.kind != "retrying"


class SiteRow(NamedTuple):
    """A line in a table of hosts."""

    name: str
    paused: bool
    queued: int
    pages: int
    failed: int
    active: bool
    delay: float
    waits_until: datetime | None
    trouble: SiteTrouble | None


def _sites(session: Session, host_ids: Sequence[int]) -> list[SiteRow]:
    rows = session.dicts("console_site_rows", host_ids=list(host_ids))
    for row in rows:
        row["trouble"] = row["trouble"] and SiteTrouble(**row["trouble"])
    return [SiteRow(**row) for row in rows]


def notable(session: Session, *, each: int) -> list[SiteRow]:
    """The first `each` sites that are being fetched, were seeded, were met or keep failing; the busiest first."""
    return _sites(session, [host_id for (host_id,) in session.rows("console_notable_hosts", each=each)])


def by_name(session: Session, start: str, *, limit: int, window: int) -> tuple[list[SiteRow], str | None]:
    """The sites from `start` on, and the name to go on from if there are more. It looks at `window` hosts at most."""
    rows = session.dicts("console_hosts", start=start, limit=limit + 1, window=window)
    following = rows.pop()["name"] if rows and (len(rows) > limit or rows[-1]["is_last"]) else None
    return _sites(session, [row["id"] for row in rows]), following


def waits_until(session: Session) -> datetime | None:
    """When the next request is due, if every site that is not paused must wait for longer than its delay."""
    moment: datetime | None = session.value("console_next_request")
    return moment


def has_unpaused_work(session: Session) -> bool:
    """Whether any queued URL, due or not, is on a host that is not paused."""
    return bool(session.value("console_has_unpaused_work"))


def queued_elsewhere(session: Session, host_ids: Sequence[int]) -> int:
    """Counts the queued URLs of all other hosts that are not paused."""
    return int(session.value("console_queued_elsewhere", host_ids=list(host_ids)))


def own_pauses(session: Session) -> int:
    """Counts the sites that were paused by name."""
    return int(session.value("console_own_pauses"))
