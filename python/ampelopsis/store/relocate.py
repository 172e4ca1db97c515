"""Moves bodies to where body_store says, and frees the packs that hold bytes which nothing names.

A pack is deleted only after its bodies' new place is committed, so this may be killed.
"""

import time
from contextlib import suppress

from ampelopsis.db.frontier import Body
from ampelopsis.db.session import Row, Session
from ampelopsis.errors import StoreError
from ampelopsis.store.bodies import Unpacker
from ampelopsis.store.packs import key_of, objects
from ampelopsis.store.uploads import Stash, stashing

# How long to wait for parsers that may still read a pack that is due to go.
PATIENCE = 60


def move_in(session: Session, unpacker: Unpacker, store: str) -> int:
    """Moves the bodies that are in the database to the store. Returns how many."""
    moved, after = 0, b""
    with stashing(session, store) as stash:
        while rows := session.rows("inline_bodies", after):
            after = rows[-1][0]
            moved += _move(session, unpacker, stash, rows)
    return moved


def adopt(session: Session, store: str) -> None:
    """Notes the shelves that somebody has moved or copied, whole, to this store."""
    for shelf, name, numbers in session.rows("shelves_elsewhere", store):
        with suppress(StoreError):
            if objects(store).sizes(name).keys() >= {key_of(name, pack) for pack in numbers}:
                session.rows("adopt_shelf", shelf, store)


def sweep(session: Session, unpacker: Unpacker, store: str | None) -> int:
    """Empties and deletes each pack that has dead bytes or is in another store. Returns how many bodies moved."""
    shelves = session.rows("closed_shelves")
    if not shelves:
        return 0
    # These come second: a shelf that was closed by now gains no body later.
    live = {(shelf, pack): size for shelf, pack, size in session.rows("pack_sizes")}
    sizes = {shelf: objects(its_store).sizes(name) for shelf, its_store, name in shelves}
    due = {shelf: set(found) for shelf, found in sizes.items()}
    places = {shelf: (its_store, name) for shelf, its_store, name in shelves}
    sparse = []
    for (shelf, pack), size in live.items():
        if shelf in places:
            key = key_of(places[shelf][1], pack)
            due[shelf].discard(key)
            if places[shelf][0] != store or sizes[shelf].get(key, 0) > size:
                sparse.append((shelf, pack))

    moved, rows = 0, []
    with stashing(session, store if sparse else None) as stash:
        for place in sparse:
            rows += session.rows("pack_bodies", *place)
            if len(rows) >= 500 or sum(row[1] for row in rows) > 30_000_000 or place == sparse[-1]:
                moved += _move(session, unpacker, stash, rows)
                rows = []
    for shelf, pack in sparse:
        if not session.rows("pack_bodies", shelf, pack):
            due[shelf].add(key_of(places[shelf][1], pack))

    if any(due.values()) and _parsers_have_moved_on(session):
        for shelf, keys in due.items():
            for key in keys:
                objects(places[shelf][0]).delete(key)
    session.rows("drop_shelves", [shelf for shelf, found in sizes.items() if not found])
    return moved


def _move(session: Session, unpacker: Unpacker, stash: Stash, rows: list[Row]) -> int:
    """A body whose pack is missing stays as it is, for `verify` to report."""
    unpacker.packs.read_ahead(row[3] for row in rows)
    bodies, before = [], []
    for digest, size, dictionary_id, frame in sorted(rows, key=lambda row: row[0]):
        try:
            bodies.append(Body(digest, size, dictionary_id, unpacker.packs.frame(frame)))
        except ValueError:
            continue
        before.append(Body(digest, size, dictionary_id, frame[:100]))
    session.call("move_bodies", before, stash(bodies))
    return len(bodies)


def _parsers_have_moved_on(session: Session) -> bool:
    reading, deadline = set(session.value("claimed_jobs")), time.monotonic() + PATIENCE
    while reading and time.monotonic() < deadline:
        time.sleep(0.1)
        reading &= set(session.value("claimed_jobs"))
    return not reading
