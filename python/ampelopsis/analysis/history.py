"""Earlier versions of a page."""

from collections.abc import Iterator
from datetime import datetime
from difflib import unified_diff
from typing import NamedTuple

from ampelopsis.db.session import Session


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
    """The latest version, after the one that was current at `since`, or else the one before its last change."""
    kept = session.rows("version_list", url)
    if since:
        earlier = [attempt for attempt, fetched_at, _ in kept if fetched_at <= since][-1:] or [
            row[0] for row in kept[:1]
        ]
    else:
        changed = [n for n, (_, _, change) in enumerate(kept) if change and n]
        earlier = [kept[changed[-1] - 1][0]] if changed else []
    return versions(session, url, earlier + [row[0] for row in kept[-1:]])


def diff(url: str, old: Version, new: Version) -> Iterator[str]:
    before, after = (f"{each.fetched_at.astimezone():%Y-%m-%d %H:%M:%S}" for each in (old, new))
    return unified_diff(old.lines, new.lines, url, url, before, after, n=2, lineterm="")
