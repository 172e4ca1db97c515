"""A reader that can look any distance ahead."""

import zipfile
import zlib
from io import BufferedIOBase

READ_ERRORS = (EOFError, OSError, zlib.error, zipfile.BadZipFile)
_PIECE = 1 << 16


class Lookahead:
    """Reads a file. An error that it meets ahead is raised only when the bytes before it have been read."""

    def __init__(self, file: BufferedIOBase) -> None:
        self._file, self._buffer = file, bytearray()
        self._error: Exception | None = None

    def peek(self, size: int) -> bytes:
        """The next bytes, which stay unread. There are fewer only before the end or an error."""
        self._fill(size)
        return bytes(self._buffer[:size])

    def read(self, size: int) -> bytes:
        """The next bytes. There are fewer only at the end."""
        data = self.peek(size)
        if len(data) < size and self._error:
            raise self._error
        del self._buffer[:size]
        return data

    def readline(self, size: int = _PIECE) -> bytes:
        """The next line, or its first `size` bytes."""
        while (end := self._buffer.find(b"\n", 0, size)) < 0 and len(self._buffer) < size:
            if not self._fill(len(self._buffer) + 1):
                break
        return self.read(size if end < 0 else end + 1)

    def skip(self, size: int) -> None:
        """Passes over bytes without holding them. Raises EOFError if there are too few."""
        while size:
            if not (passed := len(self.read(min(size, _PIECE)))):
                raise EOFError
            size -= passed

    def _fill(self, size: int) -> bool:
        while len(self._buffer) < size and not self._error:
            try:
                if not (data := self._file.read1(_PIECE)):
                    break
                self._buffer += data
            except READ_ERRORS as error:
                self._error = error
        return len(self._buffer) >= size
