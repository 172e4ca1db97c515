"""Checks every stored body against its hash, and that no URL is stranded."""

from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

from ampelopsis.db.session import Session
from ampelopsis.store.bodies import Unpacker


class Problem(NamedTuple):
    what: str
    times: int
    examples: list[str]


@dataclass
class Verification:
    bodies: int = 0
    problems: list[Problem] = field(default_factory=list)


def verify(session: Session, unpacker: Unpacker, progress: Callable[[int], None] | None = None) -> Verification:
    found = Verification()
    damaged = []
    after = b""
    while rows := session.rows("bodies_after", after, 500):
        unpacker.packs.read_ahead(row[3] for row in rows)
        for after, size, dictionary_id, frame in rows:
            try:
                body = unpacker.unpack(dictionary_id, frame)
            except ValueError:
                body = None
            if body is None or len(body) != size or sha256(body).digest() != after:
                damaged.append(after)
        found.bodies += len(rows)
        if progress:
            progress(found.bodies)
    if damaged:
        urls = [url for (url,) in session.rows("urls_of_bodies", damaged)]
        found.problems.append(Problem("a body does not match its hash", len(damaged), urls[:20]))
    found.problems += map(Problem._make, session.rows("inconsistencies"))
    return found
