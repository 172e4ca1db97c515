"""Where the bodies in a body_store are. A shelf, a row of amp_shelf, is the folder of one writer's packs."""

from collections.abc import Iterator
from typing import NamedTuple

from ampelopsis.db.records.fetching import Body
from ampelopsis.db.session import Session


class ShelfRow(NamedTuple):
    id: int
    store: str
    name: str


class ShelfContents(NamedTuple):
    id: int
    name: str
    packs: list[int]


class PackUsage(NamedTuple):
    shelf_id: int
    pack: int
    live_bytes: int


def open_shelf(session: Session, store: str, worker_id: int | None) -> ShelfRow:
    """Adds a shelf, which stays open while its worker lives; with no worker, for an hour."""
    return session.records(ShelfRow, "open_shelf", store=store, worker_id=worker_id)[0]


def hold_shelf(session: Session, shelf_id: int, held: bool) -> None:
    """Keeps a command's shelf open for another hour, or closes it."""
    session.run("hold_shelf", id=shelf_id, held=held)


def shelf(session: Session, shelf_id: int) -> ShelfRow:
    """Looks up a shelf. Raises IndexError if there is none with that id."""
    return session.records(ShelfRow, "shelf", id=shelf_id)[0]


def closed_shelves(session: Session) -> list[ShelfRow]:
    """Lists the shelves that nobody can write to any more."""
    return session.records(ShelfRow, "closed_shelves")


def drop_shelves(session: Session, ids: list[int]) -> None:
    """Deletes those of these shelves that no body refers to."""
    session.run("drop_shelves", ids=ids)


def shelves_elsewhere(session: Session, store: str) -> list[ShelfContents]:
    """Lists the shelves that are recorded in another store and have no live worker."""
    return session.records(ShelfContents, "shelves_elsewhere", store=store)


def set_store(session: Session, shelf_id: int, store: str) -> None:
    """Records that a shelf is now in this store."""
    session.run("adopt_shelf", id=shelf_id, store=store)


def usage(session: Session) -> list[PackUsage]:
    """Tells for each pack how many of its bytes some body refers to."""
    return session.records(PackUsage, "pack_sizes")


def bodies_in(session: Session, shelf_id: int, pack: int) -> list[Body]:
    """Returns the bodies that refer to a pack."""
    return session.records(Body, "pack_bodies", shelf_id=shelf_id, pack=pack)


def inline_bodies(session: Session) -> Iterator[list[Body]]:
    """Yields, in batches, the bodies whose bytes are in the database."""
    after = b""
    while found := session.records(Body, "inline_bodies", after=after):
        after = found[-1].hash
        yield found


def move_bodies(session: Session, before: list[Body], after: list[Body]) -> None:
    """Gives bodies their new frames or references, unless they have changed since `before` was read."""
    session.call("move_bodies", before=before, after=after)
