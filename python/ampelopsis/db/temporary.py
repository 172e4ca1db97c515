"""An embedded server that is thrown away: it never waits for the disk, and its folder goes when it is closed.

Its owner holds a lock on the folder, so a folder that can be locked has been abandoned. If the owner is killed, a
waiting shell sees its pipe close and removes the server. If that is killed too, the next temporary server does.
"""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from contextlib import suppress
from pathlib import Path

from ampelopsis.db.embedded import EmbeddedServer
from ampelopsis.errors import UsageError

PREFIX = "ampelopsis-temporary-"
_SWEEP = "import sys; from ampelopsis.db.temporary import sweep; sweep(sys.argv[1])"


class TemporaryServer(EmbeddedServer):
    """A server in a new folder under TMPDIR. Leaving it deletes it, and so does the end of the program."""

    durable = False

    def __init__(self) -> None:
        try:
            sweep(tempfile.gettempdir())
            folder, lock = _locked_folder()
        except OSError as error:
            raise UsageError(f"Cannot make a temporary database: {error.strerror}. Set TMPDIR to a folder.") from None
        super().__init__(folder)
        self._discard = weakref.finalize(self, _discard, folder, lock, _watch(folder.parent), os.getpid())

    @property
    def exists(self) -> bool:
        self._require_open()
        return super().exists

    def enter(self) -> str:
        self._require_open()
        return super().enter()

    def leave(self, patience: float) -> None:
        self._drop_membership()
        self._discard()

    def _require_open(self) -> None:
        if not self._discard.alive:
            raise UsageError("This temporary crawl is closed, and its database is gone. Read it before it is closed.")


def _locked_folder() -> tuple[Path, int]:
    while True:
        folder = Path(tempfile.mkdtemp(prefix=PREFIX))
        # Until it is locked, another program's sweep may take it.
        with suppress(FileNotFoundError):
            lock = os.open(folder, os.O_RDONLY)
            fcntl.flock(lock, fcntl.LOCK_EX)
            if folder.exists():
                return folder, lock
            os.close(lock)


def _watch(parent: Path) -> "subprocess.Popen[bytes]":
    """Starts a shell that sweeps once this process and its forks have ended."""
    return subprocess.Popen(
        ["/bin/sh", "-c", 'read -r line; exec "$@"', "sh", sys.executable, "-P", "-c", _SWEEP, parent],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env=os.environ | {"PYTHONPATH": os.pathsep.join(os.path.abspath(each) for each in sys.path if each)},
        start_new_session=True,
    )


def _discard(folder: Path, lock: int, watcher: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() != owner:
        return
    # A second Ctrl-C must not cut this short.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP, signal.SIGINT, signal.SIGTERM})
    try:
        _remove(folder)
        os.close(lock)
        with watcher:
            watcher.kill()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _remove(folder: Path) -> None:
    EmbeddedServer(folder).abort()
    # What is left of an interrupted initdb may still be writing.
    deadline = time.monotonic() + 5
    shutil.rmtree(folder, ignore_errors=True)
    while folder.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
        shutil.rmtree(folder, ignore_errors=True)


def sweep(parent: str) -> None:
    """Stops and deletes this user's temporary servers in a folder, if their owners are dead."""
    for folder in Path(parent).glob(f"{PREFIX}*"):
        with suppress(OSError):
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if os.fstat(lock).st_uid == os.geteuid():
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove(folder)
            finally:
                os.close(lock)
