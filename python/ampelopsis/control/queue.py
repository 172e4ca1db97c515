"""Pausing hosts, queueing URLs again and purging them. Naming no host means all hosts."""

from collections.abc import Sequence

from ampelopsis.config import Config
from ampelopsis.config.arguments import one_or_many, read_argument
from ampelopsis.db import bodies, hosts, indexing, lookup, rules, tasks, urls
from ampelopsis.db.lookup import Connect
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError
from ampelopsis.model import FAILED_REASONS, FLAWED_REASONS, SKIPPED_REASONS, Period
from ampelopsis.store import relocate
from ampelopsis.store.bodies import Unpacker
from ampelopsis.text import times

_RETRIABLE = [name for name in FAILED_REASONS + SKIPPED_REASONS + FLAWED_REASONS if name != "off_scope"]


def set_paused(session: Session, names: Sequence[str], paused: bool) -> None:
    """Pauses or resumes the named hosts."""
    hosts.set_paused(session, lookup.host_ids(session, names), paused)


def retry(connect: Connect, names: Sequence[str], reasons: Sequence[str], statuses: Sequence[int]) -> int:
    """Queues again the failed URLs, or those with `reasons`, that match all that is given. Returns how many."""
    reasons, statuses = list(one_or_many(reasons)), list(one_or_many(statuses))
    if unknown := [name for name in reasons if name not in _RETRIABLE]:
        raise UsageError(f"{unknown[0]!r} is not a reason that can be retried. Choose from: {', '.join(_RETRIABLE)}.")
    return urls.retry(connect(), lookup.host_ids(connect(), names), reasons or None, statuses or None)


def recrawl(connect: Connect, names: Sequence[str], older_than: Period | None) -> int:
    """Queues again what was fetched or has failed on the named hosts. Returns how many URLs."""
    age = None if older_than is None else read_argument("older_than", times.period, older_than)
    return urls.recrawl(connect(), lookup.host_ids(connect(), names), age)


def select(connect: Connect, typed: Sequence[str], names: Sequence[str], pattern: str | None) -> urls.UrlSelection:
    """Describes the URLs to purge, and refuses a description that would match the whole crawl."""
    if not (typed or names or pattern):
        raise UsageError("Say what to purge: URLs, a host or a pattern.")
    found = [lookup.url(connect, text) for text in typed]
    return urls.UrlSelection(found or None, lookup.host_ids(connect(), names), pattern or None)


def purge(session: Session, config: Config, unpacker: Unpacker, selection: urls.UrlSelection, dry_run: bool) -> int:
    """Deletes URLs and their bodies, in the body_store too. Returns how many URLs."""
    if dry_run:
        return urls.count(session, selection)
    if number := tasks.finish(session, urls.start_purge(session, selection)):
        drop_purged(session, config, unpacker)
    else:
        bodies.drop_orphans(session)
    return number


def drop_purged(session: Session, config: Config, unpacker: Unpacker) -> None:
    """Drops the bodies and index entries that only purged URLs had."""
    bodies.drop_orphans(session)
    indexing.apply_removals(session)
    relocate.sweep(session, unpacker, rules.rulebook(session, config).root.body_store)
