"""A process with no threads that forks on behalf of a program that has some.

A fresh interpreter spends most of a second on imports. The server spends it once, and ends with its program.
The one in `multiprocessing` would run the program's main script again in each child.

A request is one datagram of file descriptors, the first of which is a connection for that child alone. Over it go the
child's pid, its task, the owner's wish to reap it, and its exit status. So threads need no lock, and a pid is not
reused while its owner may still signal it.
"""

import gc
import importlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import NoReturn

# A child starts with these blocked, until it has handlers of its own.
SIGNALS = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM}
_MAX_FDS = 8


def interpreter(
    module: str, *arguments: str, fd: int, stdin: int, stdout: int | None = None
) -> "subprocess.Popen[bytes]":
    """Runs a module in a fresh Python with this one's search path. Its first argument is the inherited `fd`."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, str(fd), *arguments],
        pass_fds=[fd],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=stdin,
        stdout=stdout,
    )


class Forked:
    """A child of the server."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.pid: int = connection.recv()

    def wait(self) -> int:
        """Reaps a child that has ended or is about to. If the server was killed, the child counts as killed."""
        with self._connection, suppress(EOFError, OSError):
            self._connection.send(None)
            return int(self._connection.recv())
        return -signal.SIGKILL


class ForkServer:
    def __init__(self, *preload: str) -> None:
        """`preload` names the modules that every child finds imported."""
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            null = subprocess.DEVNULL
            self._process = interpreter(__name__, *preload, fd=theirs.fileno(), stdin=null, stdout=null)
        self.pid = self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def start(
        self, task: bytes, fds: Sequence[int], environment: Mapping[str, str] = os.environ, folder: str | None = None
    ) -> Forked:
        """Has a child call the pickled function `task`.

        The first three of `fds` become its standard streams, and the function is given the others.
        """
        ours, theirs = Pipe()
        tasks, sender = Pipe(duplex=False)
        with sender:
            with theirs, tasks:
                socket.send_fds(self._socket, [b"!"], [theirs.fileno(), tasks.fileno(), *fds])
            child = Forked(ours)
            sender.send((dict(environment), folder or os.getcwd(), sys.path, task))
        return child


def _serve(requests: socket.socket) -> None:
    owner = os.getppid()
    children: dict[Connection, int] = {}
    # A fork of the owner may hold its sockets open, so its death is also looked for.
    while os.getppid() == owner:
        for ready in wait([requests, *children], 0.3 if children else None):
            if isinstance(ready, Connection):
                _reap(ready, children.pop(ready))
                continue
            message, fds, _, _ = socket.recv_fds(requests, 1, _MAX_FDS)
            if not message:
                return
            connection = Connection(fds.pop(0))
            if not (pid := os.fork()):
                requests.close()
                for each in (connection, *children):
                    each.close()
                _run_task(*fds)
            for fd in fds:
                os.close(fd)
            children[connection] = pid
            with suppress(OSError):
                connection.send(pid)


def _reap(connection: Connection, pid: int) -> None:
    with connection:
        try:
            connection.recv()
        except (EOFError, OSError):
            os.kill(pid, signal.SIGTERM)
            return
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        with suppress(OSError):
            connection.send(status)


def _run_task(tasks: int, *fds: int) -> NoReturn:
    """Takes on the owner's surroundings as they are now. It leaves as a program does, through its exit handlers."""
    for standard, fd in enumerate(fds[:3]):
        os.dup2(fd, standard)
        os.close(fd)
    for fd in fds[3:]:
        os.set_inheritable(fd, False)
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    with Connection(tasks) as connection:
        environment, folder, sys.path[:], task = connection.recv()
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    os.chdir(folder)
    importlib.invalidate_caches()
    function: Callable[..., int | None] = pickle.loads(task)
    sys.exit(function(*fds[3:]))


if __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    for name in sys.argv[2:]:
        importlib.import_module(name)
    gc.freeze()
    _serve(socket.socket(fileno=int(sys.argv[1])))
