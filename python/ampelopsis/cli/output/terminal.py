"""Writing for people. Crawled text never reaches a terminal with its control characters.

A line goes out in one write, unlike with `print`, so that the lines of several processes do not mix.
"""

import json
import logging
import os
import re
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from ampelopsis.text.controls import safe

PROGRAM = os.environ.get("AMPELOPSIS_PROGRAM", "ampelopsis")
_CLEAR_LINE = "\r\x1b[K"
_json = False


def say(text: str = "") -> None:
    """Prints a result to standard output."""
    sys.stdout.write(safe(text) + "\n")


@contextmanager
def outliving_its_reader() -> Iterator[None]:
    """Goes around output whose command must keep its exit status when a pipe closes early, as into `head`."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def use_json(wanted: bool) -> None:
    """Chooses whether notes are written as JSON Lines."""
    global _json
    _json = wanted


def note(text: str, **fields: object) -> None:
    """Prints progress, a notice or an error to standard error, over any live line. `fields` show only in JSON."""
    sys.stdout.flush()
    if _json:
        level, _, rest = text.partition(": ")
        level, text = (level.lower(), rest) if level in ("Warning", "Error") else ("info", text)
        record = {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), "level": level, "message": text}
        line = json.dumps(record | fields)
    else:
        line = _CLEAR_LINE * is_live() + safe(text)
    sys.stderr.write(line + "\n")
    sys.stderr.flush()


def is_live() -> bool:
    """Tells whether standard error is a terminal on which a line can be overwritten."""
    return not _json and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def live(text: str) -> None:
    """Shows a line that the next will overwrite."""
    if is_live():
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        print(_CLEAR_LINE + text[: width - 1], end="", file=sys.stderr, flush=True)


class Meter:
    """Progress as a live line on a terminal, and as a plain one now and then in a log."""

    def __init__(self) -> None:
        self._logged = time.monotonic()

    def show(self, text: str) -> None:
        """Updates the live line, or logs the text if five seconds have passed."""
        if is_live():
            live(text)
        elif time.monotonic() > self._logged + 5:
            self._logged = time.monotonic()
            note(text)


class LogHandler(logging.Handler):
    """Prints the library's log records as notes."""

    def emit(self, record: logging.LogRecord) -> None:
        note(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def command(*words: str) -> str:
    """Quotes a command of this program so that the user can paste it into a shell."""
    return " ".join(
        f'"{word}"' if " " in word and not re.search(r'["$`!\\]', word) else shlex.quote(word)
        for word in (PROGRAM, *words)
    )
