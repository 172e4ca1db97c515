"""Checks every stored body against its hash, and that no URL is stranded."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ampelopsis.db import bodies, status
from ampelopsis.db.bodies import LostBodies
from ampelopsis.db.session import Session
from ampelopsis.db.status import Inconsistency
from ampelopsis.store.bodies import Unpacker


@dataclass
class Verification:
    bodies: int = 0
    problems: list[Inconsistency] = field(default_factory=list)
    lost: LostBodies = field(default_factory=LostBodies)
    # Whether the damaged bodies were marked for a fetch to replace. A role that only reads cannot do that.
    marked: bool = True


def verify(session: Session, unpacker: Unpacker, progress: Callable[[int], None] | None = None) -> Verification:
    """Unpacks and hashes every body, then checks the crawl's bookkeeping.

    It only marks a damaged body, and deletes nothing, because a missing pack may yet be put back.
    """
    found = Verification()
    damaged = []
    for batch in bodies.batches(session):
        unpacker.packs.read_ahead(body.frame for body in batch)
        for body in batch:
            content = unpacker.intact(body)
            if content is None or len(content) != body.size:
                damaged.append(body.hash)
        found.bodies += len(batch)
        if progress:
            progress(found.bodies)
    if damaged:
        urls = bodies.urls_with(session, damaged)
        found.problems.append(Inconsistency("a body does not match its hash", len(damaged), urls[:20]))
    found.problems += status.inconsistencies(session)
    found.marked = bodies.mark_damaged(session, damaged) or not damaged
    if found.problems:
        found.lost = bodies.lost(session, damaged)
    return found
