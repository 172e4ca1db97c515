"""Text files from the user."""

from pathlib import Path

from w3lib.encoding import html_to_unicode

from ampelopsis.errors import UsageError


def decode(data: bytes) -> str:
    """Turns a file's bytes into text, with every kind of line end made a newline."""
    return html_to_unicode(None, data)[1].replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: str | Path) -> str:
    """Reads a text file, or raises UsageError."""
    try:
        return decode(Path(path).read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
