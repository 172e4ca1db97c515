"""Moves bodies to where body_store says, and frees the packs that hold bytes which nothing names.

A pack is deleted only after its bodies' new place is committed, so this may be killed.
"""

import time
from contextlib import suppress

from ampelopsis.db import packs, status
from ampelopsis.db.records.fetching import Body
from ampelopsis.db.session import Session
from ampelopsis.errors import StoreError
from ampelopsis.store.bodies import Unpacker
from ampelopsis.store.packs import key_of, objects
from ampelopsis.store.uploads import Offload, offloading

# How long to wait for parsers that may still read a pack that is due to go.
PARSER_WAIT_SECONDS = 60


def move_in(session: Session, unpacker: Unpacker, store: str) -> int:
    """Moves the bodies that are in the database to the store. Returns how many."""
    with offloading(session, store) as offload:
        return sum(_move(session, unpacker, offload, batch) for batch in packs.inline_bodies(session))


def adopt(session: Session, store: str) -> None:
    """Records the new place of each shelf that somebody has moved or copied, whole, to this store."""
    for shelf, name, numbers in packs.shelves_elsewhere(session, store):
        with suppress(StoreError):
            if objects(store).sizes(name).keys() >= {key_of(name, pack) for pack in numbers}:
                packs.set_store(session, shelf, store)


def sweep(session: Session, unpacker: Unpacker, store: str | None) -> int:
    """Empties and deletes each pack that has dead bytes or is in another store. Returns how many bodies moved."""
    shelves = packs.closed_shelves(session)
    if not shelves:
        return 0
    # These come second: a shelf that was closed by now gains no body later.
    live = {(shelf, pack): size for shelf, pack, size in packs.usage(session)}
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

    moved, batch = 0, []
    with offloading(session, store if sparse else None) as offload:
        for place in sparse:
            batch += packs.bodies_in(session, *place)
            if len(batch) >= 500 or sum(body.size for body in batch) > 30_000_000 or place == sparse[-1]:
                moved += _move(session, unpacker, offload, batch)
                batch = []
    for shelf, pack in sparse:
        if not packs.bodies_in(session, shelf, pack):
            due[shelf].add(key_of(places[shelf][1], pack))

    if any(due.values()) and _wait_for_parsers(session):
        for shelf, keys in due.items():
            for key in keys:
                objects(places[shelf][0]).delete(key)
    packs.drop_shelves(session, [shelf for shelf, found in sizes.items() if not found])
    return moved


def _move(session: Session, unpacker: Unpacker, offload: Offload, batch: list[Body]) -> int:
    """Writes bodies to their new place. One whose pack is missing stays as it is, for `verify` to report."""
    unpacker.packs.read_ahead(body.frame for body in batch)
    bodies, before = [], []
    for digest, size, dictionary_id, frame in sorted(batch, key=lambda body: body.hash):
        try:
            bodies.append(Body(digest, size, dictionary_id, unpacker.packs.frame(frame)))
        except ValueError:
            continue
        before.append(Body(digest, size, dictionary_id, frame[:100]))
    packs.move_bodies(session, before, offload(bodies))
    return len(bodies)


def _wait_for_parsers(session: Session) -> bool:
    """Waits for parsers to finish the jobs that they hold now. Returns whether they did in time."""
    reading, deadline = status.claimed_jobs(session), time.monotonic() + PARSER_WAIT_SECONDS
    while reading and time.monotonic() < deadline:
        time.sleep(0.1)
        reading &= status.claimed_jobs(session)
    return not reading
