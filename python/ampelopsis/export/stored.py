"""Stored responses with their bodies, a few megabytes at a time."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from ampelopsis.db.session import Row, Session

BATCH_BYTES = 8_000_000

Unpack = Callable[[str, int | None, bytes], bytes]
"""From a URL, a dictionary's id and a frame to the body."""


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


def responses(session: Session, unpack: Unpack, listing: str, *params: Any) -> Iterator[Stored]:
    """`listing` names the query that chooses them."""
    session.rows(listing, *params)
    while keys := session.rows("read_list"):
        for batch in _batches(keys):
            host_ids, url_ids, attempts, _ = map(list, zip(*batch, strict=True))
            for *fields, dictionary_id, frame in session.rows("listed_responses", host_ids, url_ids, attempts):
                yield Stored._make([*fields, None if frame is None else unpack(fields[0], dictionary_id, frame)])
    session.rows("close_list")


def _batches(keys: list[Row]) -> Iterator[list[Row]]:
    start = size = 0
    for end, key in enumerate(keys, 1):
        size += key[-1]
        if size >= BATCH_BYTES or end == len(keys):
            yield keys[start:end]
            start, size = end, 0
