"""Runs a conversion in a child process.

A small file can make a library take gigabytes, crash, or spin where no signal handler runs. That then ends only the
child, and the caller, which just waits on a pipe, can be interrupted at any time.
"""

import faulthandler
import os
import pickle
import resource
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import NoReturn

from ampelopsis.readers.documents.conversion import Conversion, UnreadableError

MAX_MEMORY = 1_000_000_000
# It ends a child whose parent was killed. Otherwise parse_timeout comes first.
MAX_CPU_SECONDS = 600


def isolated(convert: Callable[[bytes], Conversion]) -> Callable[[bytes], Conversion]:
    """What the function raises comes back as a ValueError, or the UnreadableError that it was."""

    @wraps(convert)
    def in_child(body: bytes) -> Conversion:
        source, sink = os.pipe()
        with open(source, "rb") as pipe:
            try:
                # The child takes no lock that another thread may hold.
                with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                    child = os.fork()
                if not child:
                    _answer(convert, body, sink)
            finally:
                os.close(sink)
            try:
                answer = pipe.read()
            except BaseException:
                os.kill(child, signal.SIGKILL)
                raise
            finally:
                status = os.waitpid(child, 0)[1]
        if status:
            raise UnreadableError(f"is too large or damaged: it cannot be read in {MAX_MEMORY // 10**6:,} MB of memory")
        result: Conversion | ValueError = pickle.loads(answer)
        if isinstance(result, ValueError):
            raise result
        return result

    return in_child


def _answer(convert: Callable[[bytes], Conversion], body: bytes, sink: int) -> NoReturn:
    try:
        _confine(sink)
        try:
            result: Conversion | ValueError = convert(body)
        except UnreadableError as error:
            result = error
        except MemoryError:
            raise
        except BaseException as error:  # A panic in a Rust library is no Exception.
            result = ValueError(str(error))
        with open(sink, "wb") as pipe:
            pickle.dump(result, pipe)
        os._exit(0)
    finally:
        os._exit(1)


def _confine(sink: int) -> None:
    """Lets go of the parent's signals, terminal and connections, and sets the limits."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    faulthandler.disable()
    os.closerange(0, sink)
    os.closerange(sink + 1, os.sysconf("SC_OPEN_MAX"))
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: MAX_CPU_SECONDS}
    with suppress(OSError):  # Only Linux has it.
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        limits[resource.RLIMIT_AS] = size + MAX_MEMORY
    for kind, limit in limits.items():
        with suppress(ValueError):  # A lower limit is in force.
            resource.setrlimit(kind, (limit, limit))
