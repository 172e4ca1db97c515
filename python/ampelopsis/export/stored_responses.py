"""Reads stored responses with their bodies, a few megabytes at a time."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from ampelopsis.db import export
from ampelopsis.db.session import Session
from ampelopsis.export.conditions import Wanted
from ampelopsis.store.bodies import Unpacker

BATCH_BYTES = 8_000_000


class StoredResponse(NamedTuple):
    """A stored response, with its body unpacked."""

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
    rendered: bool | None
    media_type: str | None
    title: str | None
    # See web/posts.py.
    post: str | None = None


def responses(session: Session, unpacker: Unpacker, wanted: Wanted) -> Iterator[StoredResponse]:
    """Yields every stored response of the wanted URLs."""
    for batch in key_batches(session, wanted):
        yield from unpacked(session, unpacker, batch)


def unpacked(session: Session, unpacker: Unpacker, keys: Sequence[export.ResponseKey]) -> Iterator[StoredResponse]:
    """Yields the responses that have these keys."""
    rows = export.responses(session, keys)
    unpacker.packs.read_ahead(row.frame for row in rows)
    for row in rows:
        body = None if row.frame is None else unpacker.body_of(row.url, row.dictionary_id, row.frame)
        shared = {name: getattr(row, name) for name in StoredResponse._fields if name != "body"}
        yield StoredResponse(**shared, body=body)


def key_batches(session: Session, wanted: Wanted, contents_only: bool = False) -> Iterator[list[export.ResponseKey]]:
    """Lists the wanted URLs' responses, in batches whose bodies fit in memory."""
    with session.pinned():
        for listed in export.response_keys(session, contents_only):
            keys = [key for key in listed if wanted(key.url)]
            start = size = 0
            for end, key in enumerate(keys, 1):
                size += key.size
                if size >= BATCH_BYTES or end == len(keys):
                    yield keys[start:end]
                    start, size = end, 0
