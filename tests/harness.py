"""Running the command as a user does, and waiting for what it does.

The benchmark imports this where pytest is not installed.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest import SkipTest

import warm_start

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = [sys.executable, "-m", "ampelopsis"]
QUICK = {"delay": 0, "retry_delay": 0.05, "timeout": 10}


def need(condition, what):
    """Skips a test that lacks something, except in CI, which installs everything."""
    if not condition:
        raise (AssertionError if os.environ.get("CI") else SkipTest)(f"needs {what}")
    return condition


def program(name):
    return need(shutil.which(name) or shutil.which(name, path="/usr/sbin"), name)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


def children(pid):
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,stat="], capture_output=True, text=True).stdout
    rows = map(str.split, listing.splitlines())
    return [int(child) for child, parent, state in rows if int(parent) == pid and state[0] != "Z"]


class Cli:
    """The command, in a folder of its own. `settings` reach it through the environment."""

    def __init__(self, folder, **settings):
        self.folder = Path(folder)
        self.settings = settings
        self.command = [*PROGRAM]
        self._started = []

    def options(self):
        environment = {key: value for key, value in os.environ.items() if not key.startswith("AMPELOPSIS_")}
        environment |= {f"AMPELOPSIS_{name.upper()}": str(value) for name, value in self.settings.items()}
        return {"cwd": self.folder, "env": environment, "start_new_session": True}

    def __call__(self, *arguments, status=0, input="", text=True, **options):
        command = [*self.command, *map(str, arguments)]
        given = input if text else input.encode()
        if self.command == PROGRAM and not options:
            done = warm_start.run(command[len(PROGRAM) :], given, self.folder, self.options()["env"])
        else:
            done = subprocess.run(command, input=given, capture_output=True, text=text, **self.options() | options)
        assert done.returncode == status, (done.stdout, done.stderr)
        assert "Traceback" not in str(done.stderr)
        return done

    def start(self, *arguments, command=None):
        """In a process group of its own. What it prints is in `.log`."""
        log = self.folder / f"{len(self._started)}.log"
        with log.open("w") as file:
            command = [*(command or self.command), *map(str, arguments)]
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **self.options())
        process.log = log
        self._started.append(process)
        return process

    def sql(self, query):
        return json.loads(self("sql", "--format", "json", query).stdout)

    def status(self):
        return json.loads(self("status", "--json").stdout)

    def ini(self, text):
        (self.folder / "ampelopsis.ini").write_text(text)

    def close(self):
        for process in self._started:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def finished(process, status=0):
    """Waits for a process that `Cli.start` started, and returns what it printed."""
    assert process.wait(120) == status, process.log.read_text()
    return process.log.read_text()


def outcomes(crawl, site):
    """{path: "state" or "state reason"} for one site."""
    rows = crawl.sql("select url, concat_ws(' ', state, reason) as outcome from urls where host = %s", [site.host])
    return {row["url"].removeprefix(site.url): row["outcome"] for row in rows}


def column(crawl, query, *params):
    return [next(iter(row.values())) for row in crawl.sql(query, params or None)]
