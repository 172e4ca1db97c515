"""Recompresses bodies harder, and drops those that nothing names.

Each step is one statement that leaves every body readable, so it may be killed, or run beside a crawl.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from hashlib import sha256

from ampelopsis.db.frontier import Body
from ampelopsis.db.session import Session
from ampelopsis.store import relocate
from ampelopsis.store.bodies import Dictionary, Unpacker, hard_packer, train
from ampelopsis.store.uploads import stashing

LEVEL = 12
# A host's dictionary is this share of its sample. It pays for itself, because it holds what pages repeat.
DICTIONARY_SHARE = 15
SAMPLE_BYTES = 60_000_000
MIN_BODIES = 8
# zstd reads no more of one sample than this.
_PIECE = 128_000


@dataclass
class Compaction:
    recompressed: int = 0
    dropped: int = 0
    # To or from the body_store, or out of a pack with dead bytes.
    moved: int = 0
    bytes_before: int = 0
    bytes_after: int = 0


def compact(
    session: Session, unpacker: Unpacker, store: str | None, progress: Callable[[int], None] | None = None
) -> Compaction:
    done = Compaction(bytes_before=session.value("stored_bytes"))
    done.dropped = session.value("drop_unnamed")
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool, stashing(session, store) as stash:
        for (host_id,) in session.rows("hosts_to_compact"):
            dictionary = _dictionary(session, unpacker, host_id)
            pack = hard_packer(dictionary, LEVEL)
            key = 0, 0
            while rows := session.rows("loose_bodies", host_id, *key):
                key = rows[-1][:2]
                unpacker.packs.read_ahead(row[-1] for row in rows)
                bodies = {row[2]: body for row in rows if (body := _sound(unpacker, *row[2:])) is not None}
                frames = sorted(zip(bodies, pool.map(pack, bodies.values()), strict=True))
                packed = [
                    Body(digest, len(bodies[digest]), dictionary.id if dictionary else None, frame)
                    for digest, frame in frames
                ]
                session.call("repack", stash(packed))
                done.recompressed += len(packed)
                if progress:
                    progress(done.recompressed)
    done.dropped += session.value("drop_unnamed")
    done.moved = (relocate.move_in(session, unpacker, store) if store else 0) + relocate.sweep(session, unpacker, store)
    if done.recompressed or done.dropped or done.moved:
        # Only rewriting the table gives its space back, and that shuts workers out.
        session.vacuum("vacuum_bodies" if session.value("has_workers") else "rewrite_bodies")
    done.bytes_after = session.value("stored_bytes")
    return done


def _sound(unpacker: Unpacker, digest: bytes, dictionary_id: int | None, frame: bytes) -> bytes | None:
    """A damaged body is left as it is, for `verify` to report."""
    try:
        body = unpacker.unpack(dictionary_id, frame)
    except ValueError:
        return None
    return body if sha256(body).digest() == digest else None


def _dictionary(session: Session, unpacker: Unpacker, host_id: int) -> Dictionary | None:
    """That of an earlier run, unless the host has doubled since."""
    count, size, stored = session.row("host_bodies", host_id)
    for dictionary_id, data in session.rows("compact_dictionary", host_id, count // 2):
        return Dictionary(dictionary_id, data)
    if count < MIN_BODIES:
        return None
    samples: list[bytes] = []
    rows = session.rows("sample_bodies", host_id, SAMPLE_BYTES)
    unpacker.packs.read_ahead(row[-1] for row in rows)
    for row in rows:
        body = _sound(unpacker, *row) or b""
        samples += (body[start : start + _PIECE] for start in range(0, len(body), _PIECE))
    # Pages that already shrink to very little would be outweighed by a large dictionary.
    size = min(min(size, SAMPLE_BYTES) // DICTIONARY_SHARE, stored // 3)
    dictionary = train(session.value("dictionary_id"), samples, size)
    if dictionary:
        session.rows("add_dictionary", dictionary.id, host_id, dictionary.data, count)
    return dictionary
