"""Compressed bodies and their zstd dictionaries."""

from collections.abc import Iterator
from typing import NamedTuple

from psycopg import errors

from ampelopsis.db import tasks
from ampelopsis.db.records.fetching import Body
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError

_ORPHANS_PER_STEP = 200


class HostTotals(NamedTuple):
    bodies: int
    size: int
    stored_size: int


class LostBodies(NamedTuple):
    """How many missing or damaged bodies a page still has, and how many are only of earlier versions."""

    current: int = 0
    earlier: int = 0


class DictionaryRow(NamedTuple):
    id: int
    data: bytes


def dictionary(session: Session, dictionary_id: int) -> bytes:
    """Returns a dictionary's bytes. Raises IndexError if there is none with that id."""
    return bytes(session.value("dictionary", id=dictionary_id))


def compacted_dictionary(session: Session, host_id: int, more_than: int) -> DictionaryRow | None:
    """Returns the latest dictionary that `compact` trained for a host when it had more than so many bodies."""
    return next(iter(session.records(DictionaryRow, "compact_dictionary", host_id=host_id, more_than=more_than)), None)


def reserve_dictionary_id(session: Session) -> int:
    """Returns an unused id. A dictionary holds its own id, so that is needed before training."""
    return int(session.value("dictionary_id"))


def add_dictionary(session: Session, dictionary_id: int, host_id: int, data: bytes, bodies: int) -> None:
    """Stores a dictionary that `compact` trained for a host with so many `bodies`."""
    session.run("add_dictionary", id=dictionary_id, host_id=host_id, data=data, bodies=bodies)


def batches(session: Session) -> Iterator[list[Body]]:
    """Yields every body, in batches of bounded size."""
    after = b""
    while found := session.records(Body, "bodies_after", after=after, max_rows=500):
        after = found[-1].hash
        yield found


def uncompacted(session: Session, host_id: int) -> Iterator[list[Body]]:
    """Yields, in batches, a host's bodies that `compact` has not recompressed."""
    url_id = attempt = 0
    while rows := session.dicts("loose_bodies", host_id=host_id, url_id=url_id, attempt=attempt):
        url_id, attempt = rows[-1]["url_id"], rows[-1]["attempt"]
        yield [Body(**{name: row[name] for name in Body._fields}) for row in rows]


def sample(session: Session, host_id: int, max_bytes: int) -> list[Body]:
    """Returns an arbitrary sample of a host's bodies, of at most `max_bytes` when unpacked."""
    return session.records(Body, "sample_bodies", host_id=host_id, max_bytes=max_bytes)


def hosts_to_compact(session: Session) -> list[int]:
    """Returns the ids of the hosts that have bodies which `compact` has not recompressed."""
    return [host_id for (host_id,) in session.rows("hosts_to_compact")]


def host_totals(session: Session, host_id: int) -> HostTotals:
    """Counts a host's distinct bodies, and their bytes unpacked and as stored."""
    return session.records(HostTotals, "host_bodies", host_id=host_id)[0]


def urls_with(session: Session, hashes: list[bytes]) -> list[str]:
    """Lists the URLs that have ever had one of these bodies."""
    return [url for (url,) in session.rows("urls_of_bodies", hashes=hashes)]


def stored_bytes(session: Session) -> int:
    """Returns the size of all bodies and dictionaries as they are stored."""
    return int(session.value("stored_bytes"))


def replace_frames(session: Session, bodies: list[Body]) -> None:
    """Stores recompressed bodies in place of the old, and marks them as compacted."""
    session.call("repack", bodies=bodies)


def drop_unreferenced(session: Session) -> int:
    """Deletes the bodies and dictionaries that nothing refers to. Returns how many bodies."""
    session.run("list_orphans")
    dropped = drop_orphans(session)
    if not dropped:
        session.run("drop_dictionaries")
    return dropped


def drop_orphans(session: Session) -> int:
    """Deletes the bodies that were listed as orphans, if no fetch names them. Returns how many.

    The long search holds no lock. A hand-over that stores one of them again either began before it was listed, and
    is waited for, or takes it off the list.
    """
    dropped = after = 0
    while ids := session.value("orphans", after=after):
        tasks.await_handovers(session)
        unnamed, after = set(session.value("unnamed_orphans", first=ids[0], last=ids[-1])), ids[-1]
        for start in range(0, len(ids), _ORPHANS_PER_STEP):
            some = ids[start : start + _ORPHANS_PER_STEP]
            dropped += session.call("drop_orphans", ids=some, unnamed=list(unnamed.intersection(some))).json()
    if dropped:
        session.run("drop_dictionaries")
        session.run("drop_unnamed_payloads")
    return dropped


def mark_damaged(session: Session, hashes: list[bytes]) -> bool:
    """Marks these bodies, and no others, for the next fetch to replace. Returns False if the session may not write."""
    if allowed := bool(session.value("may_mark_damage")):
        session.run("mark_damage", hashes=hashes)
    return allowed


def lost(session: Session, damaged: list[bytes]) -> LostBodies:
    """Counts the bodies that some fetch names, and that are missing or among the `damaged`."""
    return session.records(LostBodies, "lost_bodies", damaged=damaged)[0]


def are_bloated(session: Session) -> bool:
    """Whether the table's file is much larger than the bodies in it."""
    return bool(session.value("bodies_are_bloated"))


def vacuum(session: Session) -> None:
    """Lets new bodies use the space of deleted ones."""
    session.vacuum("vacuum_bodies")


def rewrite(session: Session) -> None:
    """Gives the space of deleted bodies back to the disk, which shuts workers out. It yields to a long reader."""
    if session.pooled:
        session.vacuum("rewrite_bodies_if_free")
        return
    # Autovacuum is often at the table by now, and steps aside only for one who waits.
    before = session.value("swap_lock_timeout", timeout="5s")
    try:
        session.vacuum("rewrite_bodies")
    except AmpelopsisError as error:
        if not isinstance(error.__cause__, errors.LockNotAvailable):
            raise
    finally:
        if not session.connection.closed:
            session.run("swap_lock_timeout", timeout=before)
