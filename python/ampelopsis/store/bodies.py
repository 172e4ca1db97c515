"""Bodies as standard zstd frames, most with a dictionary trained on their host's pages.

A frame names its dictionary by id, so `zstd -d -D DICTIONARY` reads any of them.
"""

import threading
from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

import zstandard

from ampelopsis.db import bodies, packs
from ampelopsis.db.packs import ShelfRow
from ampelopsis.db.records.fetching import Body
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError
from ampelopsis.store.packs import PackReader

LEVEL = 3
# A large page would take as long to compress as to parse. This level takes two fifths less, for a tenth more bytes.
LARGE_BODY = 100_000
LARGE_LEVEL = 1
# A host earns a dictionary with this many pages and bytes, or with four times as many pages.
SAMPLE_PAGES = 100
SAMPLE_BYTES = 1_000_000
SAMPLE_SIZE = 32_000
DICTIONARY_SIZE = 110_000
# These bound a downloader's memory.
MAX_SAMPLING = 10
MAX_COMPRESSORS = 32


class Dictionary(NamedTuple):
    id: int
    data: bytes


def train(dictionary_id: int, samples: list[bytes], size: int) -> Dictionary | None:
    """Trains a zstd dictionary of `size` bytes. Returns None if the samples have too little in them."""
    # Fixed parameters: searching for the best takes many times longer, for about 1%.
    segment, table_bits = (1000, 18) if size <= DICTIONARY_SIZE else (2000, 22)
    try:
        trained = zstandard.train_dictionary(
            size,
            list(samples),
            dict_id=dictionary_id,
            k=segment,
            d=8,
            f=table_bits,
            steps=1,
            split_point=1.0,
            level=LEVEL,
        )
    except zstandard.ZstdError:
        return None
    return Dictionary(dictionary_id, trained.as_bytes())


class Packer:
    """A downloader's compressor. It learns each host's dictionary from the first pages that it sees."""

    def __init__(self, on_trained: Callable[[int, Dictionary], None]) -> None:
        # An id that the database has reserved for the next dictionary.
        self.spare_id: int | None = None
        self._on_trained = on_trained
        self._dictionaries: dict[int, Dictionary | None] = {}
        self._samples: dict[int, list[bytes]] = {}
        self._compressor = lru_cache(MAX_COMPRESSORS)(
            lambda level, dictionary: zstandard.ZstdCompressor(
                level, zstandard.ZstdCompressionDict(dictionary.data) if dictionary else None
            )
        )

    @property
    def wants_id(self) -> bool:
        """Whether a dictionary will soon be trained, and no id is reserved for it yet."""
        return self.spare_id is None and any(len(samples) >= SAMPLE_PAGES // 2 for samples in self._samples.values())

    def adopt(self, host_id: int, dictionary: Dictionary) -> None:
        """Uses a dictionary that the database already has for a host."""
        self._dictionaries[host_id] = dictionary

    def forget(self, host_id: int) -> None:
        """Frees a host's dictionary and samples."""
        self._dictionaries.pop(host_id, None)
        self._samples.pop(host_id, None)

    def pack(self, host_id: int, body: bytes, is_text: bool) -> tuple[int | None, bytes]:
        """Compresses a body. Returns the id of the dictionary that it used, if any, and the frame."""
        level = LEVEL if len(body) < LARGE_BODY else LARGE_LEVEL
        if is_text and (dictionary := self._dictionaries.get(host_id)):
            return dictionary.id, self._compressor(level, dictionary).compress(body)
        if is_text and host_id not in self._dictionaries:
            self._sample(host_id, body)
        return None, self._compressor(level, None).compress(body)

    def _sample(self, host_id: int, body: bytes) -> None:
        if host_id not in self._samples and len(self._samples) >= MAX_SAMPLING:
            return
        samples = self._samples.setdefault(host_id, [])
        # What pages share is mostly at their two ends.
        samples.append(body if len(body) <= SAMPLE_SIZE else body[: SAMPLE_SIZE * 3 // 4] + body[-SAMPLE_SIZE // 4 :])
        if len(samples) < SAMPLE_PAGES:
            return
        total = sum(map(len, samples))
        if total < SAMPLE_BYTES and len(samples) < 4 * SAMPLE_PAGES:
            return
        if self.spare_id is None:
            samples.pop()
            return
        dictionary = train(self.spare_id, self._samples.pop(host_id), min(total // 16, DICTIONARY_SIZE))
        self._dictionaries[host_id], self.spare_id = dictionary, None
        if dictionary:
            self._on_trained(host_id, dictionary)


def strong_compressor(dictionary: Dictionary | None, level: int) -> Callable[[bytes], bytes]:
    """Makes a function that compresses at `level`, and that several threads may call at once."""
    digested = None
    if dictionary:
        digested = zstandard.ZstdCompressionDict(dictionary.data)
        digested.precompute_compress(level=level)
    local = threading.local()

    def pack(body: bytes) -> bytes:
        if not hasattr(local, "compressor"):
            local.compressor = zstandard.ZstdCompressor(level, digested)
        frame: bytes = local.compressor.compress(body)
        return frame

    return pack


class Unpacker:
    """Decompresses stored bodies, and caches the dictionaries and the packs' locations that it looks up."""

    def __init__(self, load_dictionary: Callable[[int], bytes], find_shelf: Callable[[int], ShelfRow]) -> None:
        self.packs = PackReader(find_shelf)

        @lru_cache(maxsize=200)
        def decompressor(dictionary_id: int | None) -> zstandard.ZstdDecompressor:
            if dictionary_id is None:
                return zstandard.ZstdDecompressor()
            data = load_dictionary(dictionary_id)
            if len(data) > DICTIONARY_SIZE:
                self._large += 1
            return zstandard.ZstdDecompressor(zstandard.ZstdCompressionDict(data))

        self._decompressor = decompressor
        # Dictionaries from `compact` run to megabytes, so fewer of those are kept.
        self._large = 0

    def body_of(self, url: str, dictionary_id: int | None, frame: bytes) -> bytes:
        """Decompresses a URL's body, or raises an error that names the URL."""
        try:
            return self.unpack(dictionary_id, frame)
        except ValueError as error:
            raise AmpelopsisError(f"{url}: {error}. To see the extent, run: verify") from None

    def intact(self, body: Body) -> bytes | None:
        """Returns a body's content, or None if that is damaged or does not match its hash."""
        try:
            content = self.unpack(body.dictionary_id, body.frame)
        except ValueError:
            return None
        return content if sha256(content).digest() == body.hash else None

    def unpack(self, dictionary_id: int | None, frame: bytes) -> bytes:
        """Decompresses a body. Raises ValueError if the frame is damaged, or its dictionary is missing."""
        if self._large > 20:
            self._decompressor.cache_clear()
            self._large = 0
        try:
            return self._decompressor(dictionary_id).decompress(self.packs.frame(frame))
        except (zstandard.ZstdError, MemoryError, IndexError, ValueError) as error:
            raise ValueError(f"the stored body is damaged: {error}") from None


def unpacker_for(connect: Callable[[], Session]) -> Unpacker:
    """Makes an Unpacker that looks up dictionaries and packs in the session that `connect` gives at the time."""
    return Unpacker(
        lambda dictionary_id: bodies.dictionary(connect(), dictionary_id),
        lambda shelf_id: packs.shelf(connect(), shelf_id),
    )
