"""Earlier versions of a page."""

from collections.abc import Iterator
from datetime import datetime
from difflib import unified_diff
from itertools import pairwise
from typing import NamedTuple

from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError


class Version(NamedTuple):
    attempt: int
    fetched_at: datetime
    change: str | None
    # The title, the text and the items, a line to each block or record.
    lines: list[str]


def versions(session: Session, url: str, attempts: list[int]) -> list[Version]:
    found = []
    for attempt, fetched_at, change, title, text, items in session.rows("versions", url, attempts):
        lines = [f"title: {title}"] * bool(title) + (text.split("\n") if text else []) + items
        found.append(Version(attempt, fetched_at, change, lines))
    return found


def pair(session: Session, url: str, since: datetime | None) -> list[Version]:
    """The latest version, after the one that was current at `since`, or else the one before its last change.

    A page that has gone ends in a version with no lines.
    """
    known = session.rows("version_list", url)
    if since:
        earlier = [row for row in known if row[1] <= since][-1:] or known[:1]
    else:
        earlier = [before for before, after in pairwise(known) if after[2]][-1:]
    chosen = list(dict.fromkeys(earlier + known[-1:]))
    if any(change != "gone" and not is_kept for _, _, change, is_kept in chosen):
        raise AmpelopsisError(f"{url} has changed, but keep_history has let the earlier version go.")
    return versions(session, url, [row[0] for row in chosen])


def diff(url: str, old: Version, new: Version) -> Iterator[str]:
    before, after = (f"{each.fetched_at.astimezone():%Y-%m-%d %H:%M:%S}" for each in (old, new))
    return unified_diff(
        old.lines, new.lines, url, url + " (gone)" * (new.change == "gone"), before, after, n=2, lineterm=""
    )
