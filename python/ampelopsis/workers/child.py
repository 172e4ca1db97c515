"""Starting a child process in the quickest way that is safe here. Run as a module, it is such a child."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import NoReturn, Protocol

from ampelopsis.workers.fork_server import ForkServer, interpreter

# Elsewhere, system libraries may crash in a process that was forked.
MAY_FORK = sys.platform == "linux"
PRELOAD = (
    "cloudpickle",
    "ampelopsis.readers.html.reader",
    "ampelopsis.workers.download.downloader",
    "ampelopsis.workers.download.fetchers.curl",
    "ampelopsis.workers.index.indexer",
    "ampelopsis.workers.parse.parser",
    "ampelopsis.workers.supervisor",
)
# By the process and user that each serves.
_servers: dict[tuple[int, int], ForkServer] = {}
_servers_lock = threading.Lock()


class Process(Protocol):
    pid: int

    def wait(self) -> int: ...


class _Fork:
    def __init__(self, pid: int) -> None:
        self.pid = pid

    def wait(self) -> int:
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def start_child(main: Callable[[int, int], NoReturn], fd: int, unwanted: int) -> Process:
    """Has a child call `main` with its parent's pid and its copy of `fd`. It gets no copy of `unwanted`."""
    if MAY_FORK and threading.active_count() == 1:
        sys.stdout.flush()
        parent = os.getpid()
        if not (pid := os.fork()):
            os.close(unwanted)
            main(parent, fd)
        return _Fork(pid)
    import cloudpickle  # It can carry a parser that a script or a notebook defines.

    if MAY_FORK:
        server = _fork_server()
        with open(os.devnull) as nothing:
            return server.start(cloudpickle.dumps(partial(main, server.pid)), [nothing.fileno(), 1, 2, fd])
    task = cloudpickle.dumps(partial(main, os.getpid()))
    process = interpreter(__name__, fd=fd, stdin=subprocess.PIPE)
    assert process.stdin
    with process.stdin:
        process.stdin.write(task)
    return process


def _fork_server() -> ForkServer:
    key = os.getpid(), os.geteuid()
    with _servers_lock:
        if key not in _servers or not _servers[key].alive:
            _servers[key] = ForkServer(*PRELOAD)
        return _servers[key]


if __name__ == "__main__":
    pickle.load(sys.stdin.buffer)(int(sys.argv[1]))
