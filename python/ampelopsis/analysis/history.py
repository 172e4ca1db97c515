"""Earlier versions of a page, and the feed of changes."""

from collections.abc import Callable, Iterator
from datetime import datetime
from difflib import unified_diff
from itertools import pairwise
from typing import NamedTuple

from ampelopsis import readers
from ampelopsis.analysis.pages import current_response
from ampelopsis.config import Config
from ampelopsis.config.arguments import read_argument
from ampelopsis.db import contents, history, lookup
from ampelopsis.db.lookup import Connect
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError
from ampelopsis.model import Change, Moment
from ampelopsis.store.bodies import unpacker_for
from ampelopsis.text import times
from ampelopsis.web import http


class VersionLines(NamedTuple):
    attempt: int
    fetched_at: datetime
    change: str | None
    # The title, the text and the items, a line to each block or record.
    lines: list[str]


def versions(session: Session, url: str, attempts: list[int]) -> list[VersionLines]:
    """Loads some versions of a URL as lines to compare, the oldest first."""
    found, stored = [], history.contents(session, url, attempts)
    # What two readers make of the same words must not show as a difference.
    is_mixed = len({each.reader for each in stored if each.text is not None}) > 1
    for each in stored:
        title, text = each.title, each.text
        if is_mixed and each.frame and text is not None:
            body = unpacker_for(lambda: session).body_of(url, each.dictionary_id, each.frame)
            document = readers.read(each.content_type, url, http.fields(each.head), body, documents=True)
            title, text = document.title, document.text
        lines = [f"title: {title}"] * bool(title) + (text.split("\n") if text else []) + each.items
        found.append(VersionLines(each.attempt, each.fetched_at, each.change, lines))
    return found


def pair(session: Session, url: str, since: datetime | None) -> list[VersionLines]:
    """Picks two versions to compare: the one at `since`, or else before the last change; and the latest.

    A page that has gone ends in a version with no lines.
    """
    known = history.version_list(session, url)
    if since:
        earlier = [row for row in known if row.fetched_at <= since][-1:] or known[:1]
    else:
        earlier = [before for before, after in pairwise(known) if after.change][-1:]
    chosen = list(dict.fromkeys(earlier + known[-1:]))
    if any(row.change != "gone" and not row.is_kept for row in chosen):
        raise AmpelopsisError(f"{url} has changed, but keep_history has let the earlier version go.")
    return versions(session, url, [row.attempt for row in chosen])


def diff(url: str, old: VersionLines, new: VersionLines) -> Iterator[str]:
    """Compares two versions as a unified diff."""
    before, after = (f"{each.fetched_at.astimezone():%Y-%m-%d %H:%M:%S}" for each in (old, new))
    return unified_diff(
        old.lines, new.lines, url, url + " (gone)" * (new.change == "gone"), before, after, n=2, lineterm=""
    )


def last_change(connect: Connect, config: Config, typed: str, since: Moment | None) -> list[str]:
    """Returns a diff of a page's last change, or of all `since` a time. It follows a URL's redirects."""
    moment = None if since is None else read_argument("since", times.moment, since, False)
    url, session = lookup.url(connect, typed), connect()
    if not (found := pair(session, url, moment)):
        url = current_response(session, config, url).url
        found = pair(session, url, moment)
    return list(diff(url, *found)) if len(found) > 1 else []


def changes_since(connect: Connect, cursor: int) -> Iterator[Change]:
    """Yields the changes after a cursor, and holds no transaction open meanwhile."""
    return _feed(history.changes_since, connect, cursor)


def content_changes_since(connect: Connect, cursor: int) -> Iterator[Change]:
    """As changes_since, for the feed of contents."""
    return _feed(contents.changes_since, connect, cursor)


def _feed(read: Callable[[Session, int, int], list[Change]], connect: Connect, cursor: int) -> Iterator[Change]:
    while changes := read(connect(), cursor, 5000):
        yield from changes
        cursor = changes[-1].cursor
