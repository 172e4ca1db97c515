"""Finds and opens the files to import: WARC and ARC, plain or gzipped, alone or inside a WACZ."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple, cast

from ampelopsis.errors import UsageError
from ampelopsis.export.warc_import.lookahead import READ_ERRORS, Lookahead

GZIP = b"\x1f\x8b"
ARC_START = b"filedesc:"
_MEMBER = re.compile(r"archive/.*\.w?arc(\.gz)?", re.IGNORECASE)
_FIRST_DATE = re.compile(rb"(?im)^warc-date:\s*(\S+)|\Afiledesc:.* (\d{14}) ")


class ArchiveFile(NamedTuple):
    """A WARC or ARC file: the one at `path`, or a `member` of the WACZ there."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.member!r} in {self.path}" if self.member else str(self.path)

    @contextmanager
    def open(self) -> Iterator[Lookahead]:
        """Opens it for reading, unzipped."""
        with ExitStack() as stack:
            file = stack.enter_context(self.path.open("rb"))
            if self.member:
                package = stack.enter_context(zipfile.ZipFile(file))
                file = cast(BufferedReader, stack.enter_context(package.open(self.member)))
            # warcio's own unzipping takes a cut or damaged member for the end of the file.
            yield Lookahead(gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file)


def date_of(text: str) -> datetime | None:
    """Parses a WARC date, or the 14 digits of an ARC date. Returns None if it is invalid."""
    try:
        date = datetime.fromisoformat(f"{text[:8]}T{text[8:14]}" if text.isdecimal() and len(text) > 8 else text)
    except ValueError:
        return None
    return date.replace(tzinfo=date.tzinfo or UTC) if 1970 <= date.year < 9999 else None


def oldest_first(paths: Iterable[str | Path]) -> list[ArchiveFile]:
    """Lists the archives at these paths by their first record's date. Raises UsageError for a path that holds none."""
    return sorted((file for path in paths for file in _files_at(Path(path).expanduser())), key=_first_date)


def _files_at(path: Path) -> list[ArchiveFile]:
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a file. Name WARC, ARC or WACZ files.")
    try:
        with path.open("rb") as file:
            if file.read(2) != b"PK":
                return [ArchiveFile(path)]
            with zipfile.ZipFile(file) as package:
                members = [member for member in package.infolist() if _MEMBER.fullmatch(member.filename)]
                for member in members:
                    package.open(member).close()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, ValueError):
        raise UsageError(f"{path} is a zip file that is cut short or damaged.") from None
    except RuntimeError:
        raise UsageError(f"{path} is encrypted, or compressed in a way that WACZ does not allow.") from None
    if not members:
        raise UsageError(f"{path} is a zip file but not a WACZ: it has no WARC file in archive/.")
    return [ArchiveFile(path, name) for name in sorted({member.filename for member in members})]


def _first_date(file: ArchiveFile) -> datetime:
    start = b""
    with suppress(*READ_ERRORS), file.open() as stream:
        start = stream.peek(4096).lstrip()
    # A bad member is reported when its turn comes, so that the rest of its WACZ is still read.
    if not file.member and not start.startswith((b"WARC/", ARC_START)):
        raise UsageError(f"{file} is not a WARC, ARC or WACZ file, plain or gzipped.")
    found = _FIRST_DATE.search(start)
    return (date_of((found[1] or found[2]).decode("latin-1")) if found else None) or datetime.now(UTC)
