"""Reads stored responses with their bodies, a few megabytes at a time."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from ampelopsis.db import export
from ampelopsis.db.session import Session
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


def responses(
    session: Session, unpacker: Unpacker, page_types: Sequence[str] | None = None
) -> Iterator[StoredResponse]:
    """Yields every stored response or, with `page_types`, the current pages of those media types."""
    with session.pinned():
        for keys in export.response_keys(session, page_types):
            for batch in _batches(keys):
                rows = export.responses(session, batch)
                unpacker.packs.read_ahead(row.frame for row in rows)
                for row in rows:
                    body = None if row.frame is None else unpacker.body_of(row.url, row.dictionary_id, row.frame)
                    shared = {name: getattr(row, name) for name in StoredResponse._fields if name != "body"}
                    yield StoredResponse(**shared, body=body)


def _batches(keys: list[export.ResponseKey]) -> Iterator[list[export.ResponseKey]]:
    start = size = 0
    for end, key in enumerate(keys, 1):
        size += key.size
        if size >= BATCH_BYTES or end == len(keys):
            yield keys[start:end]
            start, size = end, 0
