"""Recompresses bodies harder, and drops those that nothing names.

Each step is one statement that leaves every body readable, so it may be killed, or run beside a crawl.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ampelopsis.db import bodies, history, status
from ampelopsis.db.records.fetching import Body
from ampelopsis.db.session import Session
from ampelopsis.store import relocate
from ampelopsis.store.bodies import Dictionary, Unpacker, strong_compressor, train
from ampelopsis.store.uploads import offloading

LEVEL = 12
# A host's dictionary is this share of its sample. It pays for itself, because it holds what pages repeat.
DICTIONARY_SHARE = 15
SAMPLE_BYTES = 60_000_000
MIN_BODIES = 8
# A dictionary is tried on this much before it is kept.
TRIAL_BYTES = 8_000_000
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
    """Applies keep_history, recompresses each host's bodies with its own dictionary, and moves them to `store`."""
    history.prune(session)
    done = Compaction(bytes_before=bodies.stored_bytes(session))
    done.dropped = bodies.drop_unreferenced(session)
    dead_bytes = 0
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool, offloading(session, store) as offload:
        for host_id in bodies.hosts_to_compact(session):
            dictionary = _dictionary(session, unpacker, host_id)
            pack = strong_compressor(dictionary, LEVEL)
            for batch in bodies.uncompacted(session, host_id):
                unpacker.packs.read_ahead(body.frame for body in batch)
                # A damaged body is left as it is, for `verify` to report.
                contents = {body.hash: content for body in batch if (content := unpacker.intact(body)) is not None}
                frames = sorted(zip(contents, pool.map(pack, contents.values()), strict=True))
                old, packed = {body.hash: body for body in batch}, []
                for digest, frame in frames:
                    new = Body(digest, len(contents[digest]), dictionary.id if dictionary else None, frame)
                    kept = old[digest]._replace(frame=unpacker.packs.frame(old[digest].frame))
                    packed.append(new if len(frame) <= len(kept.frame) else kept)
                bodies.replace_frames(session, offload(packed))
                done.recompressed += len(packed)
                # The next frames can then take the place of the old, so the table does not double meanwhile.
                dead_bytes += sum(len(body.frame) for body in batch)
                if dead_bytes > max(done.bytes_before // 10, 1_000_000):
                    bodies.vacuum(session)
                    dead_bytes = 0
                if progress:
                    progress(done.recompressed)
    done.dropped += bodies.drop_unreferenced(session)
    done.moved = (relocate.move_in(session, unpacker, store) if store else 0) + relocate.sweep(session, unpacker, store)
    changed = done.recompressed or done.dropped or done.moved
    if not status.has_workers(session) and (changed or bodies.are_bloated(session)):
        bodies.rewrite(session)
    elif changed:
        bodies.vacuum(session)
    done.bytes_after = bodies.stored_bytes(session)
    return done


def _dictionary(session: Session, unpacker: Unpacker, host_id: int) -> Dictionary | None:
    """Trains a host's dictionary, or reuses that of an earlier run if the host has not doubled since."""
    totals = bodies.host_totals(session, host_id)
    if earlier := bodies.compacted_dictionary(session, host_id, totals.bodies // 2):
        return Dictionary(earlier.id, earlier.data)
    if totals.bodies < MIN_BODIES:
        return None
    samples: list[bytes] = []
    chosen = bodies.sample(session, host_id, SAMPLE_BYTES)
    unpacker.packs.read_ahead(body.frame for body in chosen)
    trial: list[bytes] = []
    trial_bytes = 0
    for body in chosen:
        content = unpacker.intact(body) or b""
        if trial_bytes < TRIAL_BYTES:
            trial.append(content)
            trial_bytes += len(content)
        samples += (content[start : start + _PIECE] for start in range(0, len(content), _PIECE))
    # Pages that already shrink to very little would be outweighed by a large dictionary.
    size = min(min(totals.size, SAMPLE_BYTES) // DICTIONARY_SHARE, totals.stored_size // 3)
    dictionary = train(bodies.reserve_dictionary_id(session), samples, size)
    if not dictionary:
        return None
    # Bodies that share little, such as images, save less than the dictionary takes.
    plain, helped = (sum(map(len, map(strong_compressor(each, LEVEL), trial))) for each in (None, dictionary))
    if (plain - helped) * totals.size <= len(dictionary.data) * trial_bytes:
        return None
    bodies.add_dictionary(session, dictionary.id, host_id, dictionary.data, totals.bodies)
    return dictionary
