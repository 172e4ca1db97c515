"""A private PostgreSQL server in a folder, shared by all who use that folder.

Three flock locks coordinate it, and the kernel drops each when its holder dies:

    control.lock   exclusive while anyone starts or stops the server
    users.lock     shared by every command; whoever can take it exclusively is the last
    postgres/      inherited by every process of the server, so it is free just when all are gone

The server has no TCP port. Its socket is in a private folder under /tmp, because a socket's path
must be short, and only the owner of the data may connect.
"""

import fcntl
import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from ampelopsis.db.binaries import server_programs
from ampelopsis.errors import AmpelopsisError, DiskFullError, UsageError

ROLE = "ampelopsis"
# It has no privilege but to read: see reader.py.
READER = "ampelopsis_reader"
DATABASE = "postgres"
PORT = 5432

_SETTINGS = """
# Ampelopsis
shared_buffers = 256MB
maintenance_work_mem = 128MB
random_page_cost = 1.1
wal_level = minimal
max_wal_senders = 0
max_wal_size = 2GB
min_wal_size = 32MB
wal_recycle = off
autovacuum_naptime = 15s
log_checkpoints = off
log_min_error_statement = panic
log_parameter_max_length_on_error = 0
"""
_THROWAWAY = "fsync = off\nfull_page_writes = off\n"

_memberships: set[int] = set()


def _drop_inherited_memberships() -> None:
    while _memberships:
        os.close(_memberships.pop())


os.register_at_fork(after_in_child=_drop_inherited_memberships)


def _try_lock(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def _opened(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    fd = os.open(path, flags, 0o600)
    try:
        yield fd
    finally:
        os.close(fd)


def _server_user() -> pwd.struct_passwd | None:
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return None
    for name in ("postgres", "daemon", "nobody"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise AmpelopsisError("PostgreSQL does not run as root, and there is no user nobody. Run as an ordinary user.")


class EmbeddedServer:
    # Whether a server that this object creates must survive a crash of the machine.
    durable = True

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._data = folder / "postgres"
        self._keep = folder / "keep-running"
        self._log = folder / "postgres.log"
        self._membership: int | None = None

    @property
    def exists(self) -> bool:
        with self._explaining():
            return (self._data / "PG_VERSION").exists()

    @property
    def kept(self) -> bool:
        return self._keep.exists()

    def keep(self, wanted: bool) -> None:
        """Whether it stays up when its last user leaves."""
        self._keep.touch() if wanted else self._keep.unlink(missing_ok=True)

    @property
    def running(self) -> bool:
        with _opened(self._data) as fd:
            return not _try_lock(fd)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.strerror == "No space left on device":
                raise DiskFullError from None
            raise UsageError(
                f"Cannot use {self.folder}: {error.strerror}. Set data_dir to a folder of your own."
            ) from None

    @contextmanager
    def _control(self) -> Iterator[None]:
        with _opened(self.folder / "control.lock", os.O_RDWR | os.O_CREAT) as fd:
            fcntl.flock(fd, fcntl.LOCK_EX)
            yield

    def enter(self) -> str:
        """Creates and starts the server if need be, and returns the folder of its socket."""
        with self._explaining():
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            with self._control():
                if self._membership is None:
                    self._membership = os.open(self.folder / "users.lock", os.O_RDWR | os.O_CREAT, 0o600)
                    _memberships.add(self._membership)
                    fcntl.flock(self._membership, fcntl.LOCK_SH)
                if not self.exists:
                    self._create()
                return self._await_ready()

    def _drop_membership(self) -> bool:
        if self._membership not in _memberships:
            return False
        membership, self._membership = self._membership, None
        _memberships.remove(membership)
        os.close(membership)
        return True

    def abort(self) -> None:
        """Stops the server at once, whoever uses it, and with no checkpoint."""
        deadline = time.monotonic() + 10
        with suppress(FileNotFoundError):
            while self.running and time.monotonic() < deadline:
                with suppress(ProcessLookupError, IndexError):
                    os.kill(int(self._pid_file()[0]), signal.SIGQUIT)
                time.sleep(0.005)
        shutil.rmtree(self._usual_socket_folder, ignore_errors=True)

    def leave(self, patience: float) -> None:
        """Stops the server if nobody else uses it, and waits for that at most `patience` seconds."""
        if not self._drop_membership():
            return
        with suppress(FileNotFoundError), self._control(), _opened(self.folder / "users.lock") as users:
            if not _try_lock(users) or self.kept or not self.running:
                return
            if lines := self._pid_file():
                with suppress(ProcessLookupError):
                    os.kill(int(lines[0]), signal.SIGINT)
                deadline = time.monotonic() + patience
                # The next to enter must not take a server that has yet to notice the signal for a ready one.
                while self.running and (time.monotonic() < deadline or self._pid_file()[7:8] == ["ready"]):
                    if time.monotonic() > deadline + 1:
                        break
                    time.sleep(0.005)
                with suppress(OSError, IndexError):
                    os.rmdir(lines[4])

    def _pid_file(self) -> list[str]:
        try:
            return [line.strip() for line in (self._data / "postmaster.pid").read_text(errors="replace").splitlines()]
        except FileNotFoundError:
            return []

    def _await_ready(self) -> str:
        launched = False
        while True:
            if not self.running:
                if launched:
                    raise self._failure("start", self._log.read_text(errors="replace")[-1500:])
                self._launch()
                launched = True
            elif (lines := self._pid_file())[7:8] == ["ready"]:
                return lines[4]
            time.sleep(0.005)

    def _failure(self, verb: str, output: str) -> AmpelopsisError:
        if "No space left on device" in output:
            return DiskFullError()
        complaints = [line for line in output.splitlines() if any(word in line for word in ("FATAL", "PANIC", "error"))]
        cause = (complaints or output.strip().splitlines() or ["no message"])[-1]
        return AmpelopsisError(f"The embedded database in {self.folder} could not {verb}: {cause}")

    def _invocation(self, folder: Path, fd: int) -> tuple[str, dict[str, Any]]:
        """The data folder's path, and how to run a program on it. Another user gets it as an open file."""
        environment = {name: value for name, value in os.environ.items() if name in ("PATH", "TZ", "LD_LIBRARY_PATH")}
        options: dict[str, Any] = {"pass_fds": [fd], "cwd": "/", "env": environment, "stdin": subprocess.DEVNULL}
        if user := _server_user():
            owner = os.fstat(fd)
            if owner.st_uid != user.pw_uid:
                # It was just made, or root has copied it.
                for path in (folder, *folder.rglob("*")):
                    os.lchown(path, user.pw_uid, user.pw_gid)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        return f"/proc/self/fd/{fd}" if user and sys.platform == "linux" else str(folder), options

    def _create(self) -> None:
        programs = server_programs()
        for abandoned in self.folder.glob("postgres.new-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        staging = Path(tempfile.mkdtemp(prefix="postgres.new-", dir=self.folder))
        with _opened(staging) as fd:
            path, options = self._invocation(staging, fd)
            command = [str(programs / "initdb"), "-D", path, "-U", ROLE, "-E", "UTF8", "-A", "trust", "--locale=C"]
            command += [] if self.durable else ["--no-sync"]
            for ctype in ("C.UTF-8", "en_US.UTF-8", "C"):
                done = subprocess.run([*command, f"--lc-ctype={ctype}"], capture_output=True, text=True, **options)
                if "invalid locale" not in done.stderr:
                    break
            if done.returncode:
                shutil.rmtree(staging, ignore_errors=True)
                raise self._failure("be created", done.stderr)
        with (staging / "postgresql.conf").open("a") as file:
            file.write(_SETTINGS if self.durable else _SETTINGS + _THROWAWAY)
            file.flush()
            os.fsync(file.fileno())
        staging.rename(self._data)
        with _opened(self.folder) as fd:
            os.fsync(fd)

    @property
    def _usual_socket_folder(self) -> str:
        return f"/tmp/ampelopsis-{sha256(os.fsencode(self.folder.resolve())).hexdigest()[:16]}"

    def _socket_folder(self) -> str:
        user = _server_user()
        uid = user.pw_uid if user else os.geteuid()
        # The same folder each time, so that `db url` stays true, unless somebody else has taken its name.
        folder = self._usual_socket_folder
        try:
            os.mkdir(folder, 0o700)
        except FileExistsError:
            found = os.lstat(folder)
            if (found.st_uid, found.st_mode & ~stat.S_ISGID) != (uid, stat.S_IFDIR | 0o700) or self._socket_in_use(
                folder
            ):
                folder = tempfile.mkdtemp(prefix="ampelopsis-", dir="/tmp")
        os.lchown(folder, uid, -1)
        return folder

    @staticmethod
    def _socket_in_use(folder: str) -> bool:
        """By the server of a crawl that was moved away, or deleted, while it ran."""
        import socket

        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(f"{folder}/.s.PGSQL.{PORT}") == 0:
                return True
        Path(folder, f".s.PGSQL.{PORT}.lock").unlink(missing_ok=True)
        return False

    def _launch(self) -> None:
        programs = server_programs(int((self._data / "PG_VERSION").read_text()))
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        self._data.chmod(0o700)
        # Other programs may run as the user that root lends the server, so the folder's mode is not enough.
        as_root = os.geteuid() == 0
        (self._data / "pg_hba.conf").write_text(
            "local all all peer map=owner\n" if as_root else "local all all trust\n"
        )
        root = pwd.getpwuid(0).pw_name
        (self._data / "pg_ident.conf").write_text(f"owner {root} {ROLE}\nowner {root} {READER}\n")
        with _opened(self._data) as fd, _opened(self._log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND) as log:
            fcntl.flock(fd, fcntl.LOCK_EX)
            path, options = self._invocation(self._data, fd)
            command = [str(programs / "postgres"), "-D", path, "-h", "", "-p", str(PORT), "-k", self._socket_folder()]
            # Through a shell that exits at once: the server is nobody's child, and outlives a killed crawl.
            subprocess.run(
                ["/bin/sh", "-c", '"$@" &', "sh", *command], stdout=log, stderr=log, start_new_session=True, **options
            )
