"""Running one command, and what it cost."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from ampelopsis import Crawl

COMMAND = [sys.executable, "-m", "ampelopsis"]


@dataclass
class Cost:
    wall: float
    cpu: float
    # Of `cpu`, PostgreSQL's.
    database_cpu: float
    # The peak resident size of the largest process, PostgreSQL's apart.
    memory: int


def server_cpu(folder):
    """The server's processes, and those that it has already buried."""
    with suppress(FileNotFoundError):
        server = psutil.Process(int((folder / "ampelopsis-data/postgres/postmaster.pid").read_text().split()[0]))
        while True:
            with suppress(psutil.NoSuchProcess):
                return sum(sum(process.cpu_times()[:4]) for process in (server, *server.children()))
    return 0.0


# A process's peak memory starts at its parent's size, so a small one does the starting.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[2], sys.argv[2:]), 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, status, file=open(sys.argv[1], "w"))
"""


def plain_environment():
    kept = {name: value for name, value in os.environ.items() if not name.upper().startswith("AMPELOPSIS_")}
    return kept | {"no_proxy": "*"}


def measure(command, folder, statuses=(0,)):
    os.sync()
    before = server_cpu(folder)
    environment = plain_environment()
    launch = [sys.executable, "-S", "-c", LAUNCHER, folder / "cost", *command]
    done = subprocess.run(launch, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    wall, cpu, kilobytes, status = (folder / "cost").read_text().split()
    if os.waitstatus_to_exitcode(int(status)) not in statuses:
        raise SystemExit(f"{command[:4]} failed:\n{done.stderr[-2000:]}")
    time.sleep(0.1)
    database = server_cpu(folder) - before
    return Cost(float(wall), float(cpu) + database, database, int(kilobytes) * 1024)


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="ampelopsis-bench-") as folder:
        yield Path(folder)


@contextmanager
def database():
    """A folder whose embedded server is up, with an empty crawl."""
    with scratch() as folder:
        (folder / "ampelopsis.ini").write_text("[root]\n")
        with Crawl(folder / "ampelopsis.ini") as crawl:
            crawl.connect(create=True)
            yield folder, crawl


KEEPER = """
from ampelopsis import Crawl
with Crawl() as crawl:
    crawl.connect(create=True)
    print("ready", flush=True)
    if open(0).readline():
        print(crawl.status().pages)
"""


@contextmanager
def database_of(python):
    """As `database`, made and kept up by another commit's Python. With the folder comes a count to call at the end."""
    with scratch() as folder:
        (folder / "ampelopsis.ini").write_text("[root]\n")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([python, "-c", KEEPER], cwd=folder, env=plain_environment(), **pipes) as keeper:
            if not keeper.stdout.readline():
                raise SystemExit("The other commit could not make its database.")
            yield folder, lambda: int(keeper.communicate("\n")[0])


def one(crawl, query, *params):
    return next(iter(crawl.sql(query, params or None)[0].values()))
