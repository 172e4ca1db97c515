"""Frames outside the database: many to an object, in a folder or in S3, and read by range.

The database then holds a *reference* in place of each frame. It is a zstd skippable frame, so it cannot
be mistaken for a body. It names a shelf, which is one writer's row in amp_shelf; a pack on that
shelf; and a range of the pack.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from struct import Struct
from typing import NamedTuple, Protocol

from ampelopsis.db.packs import ShelfRow
from ampelopsis.errors import StoreError
from ampelopsis.store.s3 import Bucket

_FIELDS = Struct("!iiii")
_MAGIC = b"\x5a\x2a\x4d\x18" + _FIELDS.size.to_bytes(4, "little")


class Reference(NamedTuple):
    """Where a frame lies in the body_store."""

    shelf: int
    pack: int
    start: int
    length: int


def reference(frame: bytes) -> Reference | None:
    """Decodes a stored frame as a reference. Returns None if it is the body itself."""
    is_one = len(frame) == len(_MAGIC) + _FIELDS.size and frame.startswith(_MAGIC)
    return Reference._make(_FIELDS.unpack_from(frame, len(_MAGIC))) if is_one else None


class Objects(Protocol):
    """A store of objects by key. Methods raise StoreError if it is out of reach.

    `read` raises ValueError if the bytes are not there.
    """

    def write(self, key: str, data: bytes) -> None: ...
    def read(self, key: str, ranges: Sequence[tuple[int, int]]) -> list[bytes]: ...
    def sizes(self, prefix: str) -> dict[str, int]: ...
    def delete(self, key: str) -> None: ...


class Folder:
    """A body_store on a file system. A write is on disk before it returns."""

    def __init__(self, path: str) -> None:
        self._root = Path(path)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if isinstance(error, FileNotFoundError) and self._root.is_dir():
                raise ValueError(f"{error.filename} is missing") from None
            advice = " If it has moved, run: seed --set body_store=FOLDER" * isinstance(error, FileNotFoundError)
            raise StoreError(f"Cannot use the body_store {self._root}: {error.strerror}.{advice}") from None

    def write(self, key: str, data: bytes) -> None:
        path = self._root / key
        with self._explaining():
            is_first = not path.parent.exists()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            for each in (path, path.parent, self._root, self._root.parent)[: 4 if is_first else 2]:
                fd = os.open(each, os.O_RDONLY)
                try:
                    os.fsync(fd)
                finally:
                    os.close(fd)

    def read(self, key: str, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        with self._explaining(), (self._root / key).open("rb") as file:
            return [os.pread(file.fileno(), length, start) for start, length in ranges]

    def sizes(self, prefix: str) -> dict[str, int]:
        with self._explaining():
            self._root.stat()
            return {f"{prefix}/{path.name}": path.stat().st_size for path in (self._root / prefix).glob("*")}

    def delete(self, key: str) -> None:
        with self._explaining():
            (self._root / key).unlink(missing_ok=True)
            with suppress(OSError):
                (self._root / key).parent.rmdir()


@cache
def objects(store: str) -> Objects:
    """Opens the store that a body_store setting names."""
    return Bucket(store) if store.startswith("s3://") else Folder(store)


# A connection does not survive a fork.
os.register_at_fork(after_in_child=objects.cache_clear)


def key_of(shelf_name: str, pack: int) -> str:
    """Returns the key of a pack's object."""
    return f"{shelf_name}/{pack:08}.zst"


class PackWriter:
    """Writes numbered packs to one shelf."""

    def __init__(self, shelf: ShelfRow) -> None:
        self.id, self.store, self._name = shelf.id, shelf.store, shelf.name
        self._packs = 0

    def write(self, frames: Sequence[bytes]) -> list[bytes]:
        """Writes the frames as one pack, and returns their references. After a failure it may be called again."""
        self._packs += 1
        objects(self.store).write(key_of(self._name, self._packs), b"".join(frames))
        references, start = [], 0
        for frame in frames:
            references.append(_MAGIC + _FIELDS.pack(self.id, self._packs, start, len(frame)))
            start += len(frame)
        return references


class PackReader:
    """Resolves references to the frames that they name."""

    def __init__(self, find_shelf: Callable[[int], ShelfRow]) -> None:
        self._find_shelf = lru_cache(10_000)(find_shelf)
        self._ahead: dict[Reference, bytes | ValueError] = {}

    def read_ahead(self, frames: Iterable[bytes | None]) -> None:
        """Fetches the packed frames among these with one read for each pack, and keeps them until the next call."""
        self._ahead = self._read({found for frame in frames if frame and (found := reference(frame))})

    def frame(self, frame: bytes) -> bytes:
        """Returns the frame that a reference names, or a frame itself. Raises ValueError if its bytes are missing."""
        if not (found := reference(frame)):
            return frame
        data = self._ahead.get(found) or self._read({found})[found]
        if isinstance(data, ValueError):
            raise data
        return data

    def _read(self, references: set[Reference]) -> dict[Reference, bytes | ValueError]:
        packs = defaultdict(list)
        for each in references:
            shelf = self._find_shelf(each.shelf)
            packs[objects(shelf.store), key_of(shelf.name, each.pack)].append(each)

        def read(place: tuple[Objects, str]) -> Sequence[bytes | ValueError]:
            try:
                return place[0].read(place[1], [(each.start, each.length) for each in packs[place]])
            except ValueError as error:
                return [error] * len(packs[place])

        if len(packs) <= 1:
            results = list(map(read, packs))
        else:
            with ThreadPoolExecutor(16) as pool:
                results = list(pool.map(read, packs))
        pairs = zip(packs.values(), results, strict=True)
        return {each: data for wanted, got in pairs for each, data in zip(wanted, got, strict=True)}
