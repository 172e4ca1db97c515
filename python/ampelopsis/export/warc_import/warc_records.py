"""Reading the responses in a WARC file, up to where it is cut or damaged."""

import gzip
import hashlib
import re
import zlib
from base64 import b32encode, b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from ampelopsis.errors import UsageError

GZIP = b"\x1f\x8b"
_ALGORITHMS = ("md5", "sha1", "sha256", "sha512")


class Record(NamedTuple):
    """One WARC record: its header fields and its content block."""

    # By lower-case name, and without angle brackets.
    fields: dict[str, str]
    date: datetime
    # Only the start, if the block is not `whole`.
    block: bytes
    whole: bool
    matches_digest: bool

    @property
    def kind(self) -> str:
        return self.fields.get("warc-type", "")

    @property
    def uri(self) -> str:
        return self.fields.get("warc-target-uri", "")


def date_of(text: str) -> datetime | None:
    """Parses a WARC date, or returns None if it is invalid."""
    try:
        date = datetime.fromisoformat(text)
    except ValueError:
        return None
    return date.replace(tzinfo=date.tzinfo or UTC) if 1970 <= date.year < 9999 else None


def matches(digest: str, data: bytes) -> bool:
    """Whether `data` has the given WARC digest. A digest of an unknown algorithm counts as a match."""
    algorithm, _, value = digest.partition(":")
    if (algorithm := algorithm.lower().replace("-", "")) not in _ALGORITHMS:
        return True
    found, value = hashlib.new(algorithm, data, usedforsecurity=False).digest(), value.rstrip("=")
    if value.upper() in (b32encode(found).decode().rstrip("="), found.hex().upper()):
        return True
    return value.replace("-", "+").replace("_", "/") == b64encode(found).decode().rstrip("=")


@contextmanager
def _open(path: Path) -> Iterator[BufferedIOBase]:
    # warcio's own unzipping takes a cut or damaged member for the end of the file.
    with path.open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file


def first_date(path: Path) -> datetime:
    """The date of a WARC file's first record. Raises UsageError unless the file starts as a WARC does."""
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a file. Name .warc or .warc.gz files.")
    try:
        with _open(path) as file:
            start = file.read1(4096)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        start = b""
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if not start.lstrip().startswith(b"WARC/"):
        raise UsageError(f"{path} is not a WARC file, plain or gzipped.")
    found = re.search(rb"(?im)^warc-date:\s*(\S+)", start)
    return (date_of(found[1].decode("latin-1")) if found else None) or datetime.now(UTC)


def _record(file: BufferedIOBase, first_line: bytes, limit: int) -> Record:
    from warcio.statusandheaders import StatusAndHeadersParser

    if not re.fullmatch(rb"WARC/\d\.\d+\s+", first_line):
        raise ValueError("no record starts there") if first_line.endswith(b"\n") or file.read(1) else EOFError
    headers = StatusAndHeadersParser([], verify=False).parse(file, first_line).headers
    fields = {name.lower(): value[1:-1] if value[:1] + value[-1:] == "<>" else value for name, value in headers}
    length, date = fields.get("content-length", ""), date_of(fields.get("warc-date", ""))
    if not length.isdecimal() or not date:
        raise ValueError("the next has no valid length or date") if file.read(1) else EOFError
    block = file.read(min(int(length), limit))
    left = int(length) - len(block)
    whole = not left
    while left and (passed := len(file.read(min(left, 1 << 20)))):
        left -= passed
    if left or not (end := file.readline(4)):
        raise EOFError
    if end.strip():
        raise ValueError("the next is not as long as it says")
    # wget gives a revisit the digest of another block.
    checked = whole and fields.get("warc-type") == "response"
    return Record(fields, date, block, whole, not checked or matches(fields.get("warc-block-digest", ""), block))


def _records(path: Path, limit: int, complain: Callable[[str], None]) -> Iterator[Record]:
    """Yields a file's records.

    Each is held back until the next starts, since a gzip member's checksum follows its data.
    """
    held, count = None, 0
    try:
        with _open(path) as file:
            while line := file.readline(100):
                if line.strip():
                    if held:
                        yield held
                    held = None
                    held = _record(file, line, limit)
                    count += 1
    except EOFError:
        complain(f"{path} is cut short after record {count:,}. What came before is imported.")
    except (OSError, zlib.error, ValueError) as error:
        if held and str(error).startswith(("CRC check failed", "Incorrect length")):
            held, count = None, count - 1
        complain(f"{path} is damaged after record {count:,}: {error}. What came before is imported.")
    if held:
        yield held


def responses(path: Path, limit: int, complain: Callable[[str], None]) -> Iterator[Record]:
    """Yields a file's response and revisit records, except those that answer a request other than GET."""
    held = request = None
    for record in _records(path, limit, complain):
        if record.kind == "request":
            request = record
            if held and _rules_out(request, held):
                held = None
        elif record.kind in ("response", "revisit"):
            if held:
                yield held
            held = None if request and _rules_out(request, record) else record
    if held:
        yield held


def _rules_out(request: Record, response: Record) -> bool:
    return not request.block.startswith(b"GET ") and any(
        one.fields.get("warc-concurrent-to", "") == other.fields.get("warc-record-id")
        for one, other in ((request, response), (response, request))
    )
