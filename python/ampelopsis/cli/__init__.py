"""The command line. Only this package prints."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from ampelopsis.errors import AmpelopsisError


class Terminated(KeyboardInterrupt):
    """SIGTERM, which stops a command as Ctrl-C does."""


def _terminate(*_: object) -> NoReturn:
    raise Terminated


class _Hangup:
    """Handles SIGHUP, from a terminal that was closed, as SIGTERM. Under nohup it stays ignored."""

    def __init__(self) -> None:
        self.happened = False
        self._terminals = [fd for fd in (1, 2) if os.isatty(fd)]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, self._handle)

    def _handle(self, *_: object) -> None:
        # The shell and the kernel may each send one. Neither a second nor a failed write may cut the stopping short.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        for fd in self._terminals:
            os.dup2(os.open(os.devnull, os.O_WRONLY), fd)
        self.happened = True
        signal.raise_signal(signal.SIGTERM)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Runs a command and exits with its status."""
    signal.signal(signal.SIGTERM, _terminate)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    hangup = _Hangup()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        status = 129 if hangup.happened else 143 if isinstance(interrupt, Terminated) else 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        print(f"Error: {error.filename or 'Cannot write the output'}: {error.strerror or error}.", file=sys.stderr)
        status = 1
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    gc.set_threshold(50_000)
    import click

    from ampelopsis.cli.commands import ampelopsis
    from ampelopsis.cli.output import terminal
    from ampelopsis.db.session import plain_errors

    gc.freeze()  # What was imported stays, and collecting it at exit takes longer than a short command.

    logger = logging.getLogger("ampelopsis")
    logger.addHandler(terminal.LogHandler())
    logger.setLevel(logging.INFO)
    try:
        with plain_errors(), ampelopsis.make_context(terminal.PROGRAM, arguments) as context:
            return int(ampelopsis.invoke(context) or 0)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except AmpelopsisError as error:
        terminal.note(f"Error: {error}")
        return error.exit_status
