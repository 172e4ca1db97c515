"""Stored responses with their bodies, a few megabytes at a time."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from ampelopsis.db.session import Row, Session
from ampelopsis.store.bodies import Unpacker

BATCH_BYTES = 8_000_000


class Stored(NamedTuple):
    url: str
    role: str
    depth: int
    seed: bool
    fetched_at: datetime
    status: int
    head: str
    size: int | None
    # None for a redirect or an error, whose bodies are not kept.
    body: bytes | None


def responses(session: Session, unpacker: Unpacker, listing: str, *params: Any) -> Iterator[Stored]:
    """`listing` names the query that chooses them."""
    with session.pinned():
        session.rows(listing, *params)
        while keys := session.rows("read_list"):
            for batch in _batches(keys):
                host_ids, url_ids, attempts, _ = map(list, zip(*batch, strict=True))
                rows = session.rows("listed_responses", host_ids, url_ids, attempts)
                unpacker.packs.read_ahead(row[-1] for row in rows)
                for *fields, dictionary_id, frame in rows:
                    yield Stored._make(
                        [*fields, None if frame is None else unpacker.body_of(fields[0], dictionary_id, frame)]
                    )
        session.rows("close_list")


def _batches(keys: list[Row]) -> Iterator[list[Row]]:
    start = size = 0
    for end, key in enumerate(keys, 1):
        size += key[-1]
        if size >= BATCH_BYTES or end == len(keys):
            yield keys[start:end]
            start, size = end, 0
