"""Files that appear under their names only when they are whole."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

STDOUT = "-"


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[IO[bytes]]:
    """Opens a temporary file that replaces `path` if the block succeeds. With `durable` it is synced first."""
    part = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        with part.open("xb", buffering=1 << 18) as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, part)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        part.replace(path)
    except BaseException:
        part.unlink(missing_ok=True)
        raise


def is_stream(path: str) -> bool:
    """Whether a path is a pipe, a device or an open descriptor, which is written to and must not be replaced."""
    if path == STDOUT or path == "/dev/stdout" or path.startswith("/dev/fd/"):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


@contextmanager
def output(path: str) -> Iterator[IO[bytes]]:
    """Opens an export's destination: standard output, a stream, or a file that is replaced when whole."""
    if path == STDOUT:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with open(path, "ab") if is_stream(path) else replacing(Path(path).resolve()) as file:
            yield file
