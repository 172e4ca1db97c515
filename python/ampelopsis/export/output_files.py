"""Files that appear under their names only when they are whole."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ampelopsis.errors import AmpelopsisError, UsageError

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


def check_writable(name: str) -> None:
    """Raises UsageError if no file can be made at a path, or in it if it is a folder."""
    if is_stream(name):
        return
    path = Path(os.path.realpath(name))
    folder = path if os.path.isdir(path) else path.parent
    if not os.path.isdir(folder):
        raise UsageError(f"Cannot write {name}: there is no folder {folder}. Make it first.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise UsageError(f"Cannot write {name}: you may not write in {folder}.")
    if len(os.fsencode(path.name)) > os.pathconf(folder, "PC_NAME_MAX"):
        raise UsageError(f"Cannot write {name}: the name is too long.")


@contextmanager
def plain_errors(path: str) -> Iterator[None]:
    """Tells of a failure to write by the file's own name, not by that of its temporary one."""
    try:
        yield
    except OSError as error:
        raise AmpelopsisError(f"Cannot write {path}: {error.strerror}.") from error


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
