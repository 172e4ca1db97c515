"""Earlier versions of a page, and the feed of changes."""

from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import pairwise

from ampelopsis.analysis.pages import current_response
from ampelopsis.analysis.version_diff import diff
from ampelopsis.config import Config
from ampelopsis.config.arguments import read_argument
from ampelopsis.db import contents, history, lookup
from ampelopsis.db.lookup import Connect
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError
from ampelopsis.model import Change, Moment
from ampelopsis.text import times


def pair(session: Session, url: str, since: datetime | None) -> list[int]:
    """Picks two attempts to compare: the version at `since`, or else before the last change; and the latest."""
    known = history.version_list(session, url)
    if since:
        earlier = [row for row in known if row.fetched_at <= since][-1:] or known[:1]
    else:
        # If it never changed, its links or its description still may have.
        changed = [before for before, after in pairwise(known) if after.change]
        earlier = changed[-1:] or [row for row in known if row.is_kept][:1]
    chosen = list(dict.fromkeys(earlier + known[-1:]))
    if any(row.change != "gone" and not row.is_kept for row in chosen):
        raise AmpelopsisError(f"{url} has changed, but keep_history has let the earlier version go.")
    return [row.attempt for row in chosen]


def last_change(connect: Connect, config: Config, typed: str, since: Moment | None) -> list[str]:
    """Returns a diff of a page's last change, or of all `since` a time. It follows a URL's redirects."""
    moment = None if since is None else read_argument("since", times.moment, since, False)
    url, session = lookup.url(connect, typed), connect()
    if not (found := pair(session, url, moment)):
        url = current_response(session, config, url).url
        found = pair(session, url, moment)
    return list(diff(session, config, url, found))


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
