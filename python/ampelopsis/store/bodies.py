"""Bodies as standard zstd frames."""

from collections.abc import Callable
from functools import lru_cache

import zstandard

LEVEL = 3


class Packer:
    def __init__(self) -> None:
        self._plain = zstandard.ZstdCompressor(LEVEL)

    def pack(self, body: bytes) -> tuple[int | None, bytes]:
        """The id of the dictionary that it used, and the frame."""
        return None, self._plain.compress(body)


class Unpacker:
    def __init__(self, load_dictionary: Callable[[int], bytes]) -> None:
        @lru_cache(maxsize=200)
        def decompressor(dictionary_id: int | None) -> zstandard.ZstdDecompressor:
            if dictionary_id is None:
                return zstandard.ZstdDecompressor()
            return zstandard.ZstdDecompressor(zstandard.ZstdCompressionDict(load_dictionary(dictionary_id)))

        self._decompressor = decompressor

    def unpack(self, dictionary_id: int | None, frame: bytes) -> bytes:
        """Raises ValueError if the frame is damaged."""
        try:
            return self._decompressor(dictionary_id).decompress(frame)
        except (zstandard.ZstdError, MemoryError, IndexError) as error:
            raise ValueError(f"the stored body is damaged: {error}") from None
