"""Runs a command in a process of its own that is forked with the imports done, which is most of a short command's time.

`Cli.start`, and the manual's examples, start a fresh interpreter as a user does.
"""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache, partial
from tempfile import TemporaryFile

from ampelopsis.cli import main
from ampelopsis.workers import child
from ampelopsis.workers.fork_server import SIGNALS, ForkServer


@cache
def _server():
    return ForkServer("ampelopsis.cli.commands", __name__, *child.PRELOAD)


def _command(arguments):
    os.setsid()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
    sys.path.insert(0, os.getcwd())  # As `python -m` does.
    main(arguments)


def run(arguments, given, folder, environment):
    """As `subprocess.run`. The output is text if `given` is."""
    text = isinstance(given, str)
    if not child.MAY_FORK:
        command = [sys.executable, "-m", "ampelopsis", *arguments]
        return subprocess.run(command, input=given, capture_output=True, text=text, cwd=folder, env=environment)
    mode = "+" if text else "b+"
    reader, writer = os.pipe()
    with TemporaryFile("w" + mode) as stdin, TemporaryFile("w" + mode) as stderr, open(reader, "r" + mode[:-1]) as out:
        stdin.write(given)
        stdin.seek(0)
        task = pickle.dumps(partial(_command, arguments))
        process = _server().start(task, [stdin.fileno(), writer, stderr.fileno()], environment, str(folder))
        os.close(writer)
        try:
            printed = out.read()
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
        finally:
            status = process.wait()
        stderr.seek(0)
        return subprocess.CompletedProcess(arguments, status, printed, stderr.read())
