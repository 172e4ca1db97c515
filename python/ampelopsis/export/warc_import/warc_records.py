"""Reading the responses in a WARC or ARC file, up to where it is cut or damaged."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from ampelopsis.export.warc_import import blocks, digests
from ampelopsis.export.warc_import.archive_files import ARC_START, ArchiveFile, date_of
from ampelopsis.export.warc_import.lookahead import READ_ERRORS, Lookahead

_WARC = blocks.Framing(b"\r\n\r\n", re.compile(rb"WARC/\d\.\d+\r?\n[\w-]+:"))
# A URL, an address, a date, a media type, in version 2 five more fields, and the length.
_ARC_LINE = re.compile(rb"(?m)^([a-zA-Z][\w+.-]*:.*?) \S+ (\d{12,17}) (?:.* )?(\d{1,18})\r?\n")
_ARC = blocks.Framing(b"\n", _ARC_LINE)


class Record(NamedTuple):
    """One record: its header fields and its content block. An ARC record has the fields that it would in a WARC."""

    # By lower-case name, and without angle brackets.
    fields: dict[str, str]
    date: datetime
    # Only the start, if the block is not `whole`.
    block: bytes
    whole: bool
    matches_digest: bool
    # Whether the length that it states was wrong.
    mended: bool
    # False for the answer to a POST, a HEAD or the like.
    answers_get: bool = True

    @property
    def kind(self) -> str:
        return self.fields.get("warc-type", "")

    @property
    def uri(self) -> str:
        return self.fields.get("warc-target-uri", "")

    @property
    def payload_digest(self) -> str | None:
        return digests.canonical(self.fields.get("warc-payload-digest", ""))


def _no_record(file: Lookahead, line: bytes) -> Exception:
    return ValueError("no record starts there") if line.endswith(b"\n") or file.read(1) else EOFError()


def _warc_record(file: Lookahead, first_line: bytes, limit: int) -> Record:
    from warcio.statusandheaders import StatusAndHeadersParser

    if not re.fullmatch(rb"WARC/\d\.\d+\s+", first_line):
        raise _no_record(file, first_line)
    headers = StatusAndHeadersParser([], verify=False).parse(file, first_line).headers
    fields = {name.lower(): value[1:-1] if value[:1] + value[-1:] == "<>" else value for name, value in headers}
    length, date = fields.get("content-length", ""), date_of(fields.get("warc-date", ""))
    if not length.isdecimal() or not date:
        raise ValueError("the next has no valid length or date") if file.read(1) else EOFError
    # wget gives a revisit the digest of another block.
    digest = digests.canonical(fields.get("warc-block-digest", "")) if fields.get("warc-type") != "revisit" else None
    block = blocks.read(file, _WARC, int(length), limit, digest)
    checked = block.whole and fields.get("warc-type") == "response"
    return Record(
        fields, date, block.data, block.whole, not checked or digests.matches(digest, block.data), block.mended
    )


def _arc_record(file: Lookahead, line: bytes, limit: int) -> Record:
    if not (found := _ARC_LINE.fullmatch(line)):
        raise _no_record(file, line)
    if not (date := date_of(found[2].decode())):
        raise ValueError("the next has no valid date")
    block = blocks.read(file, _ARC, int(found[3]), limit, None)
    kind = "warcinfo" if line.startswith(ARC_START) else "response"
    fields = {"warc-type": kind, "warc-target-uri": found[1].decode(errors="replace")}
    return Record(fields, date, block.data, block.whole, True, block.mended)


def _records(archive: ArchiveFile, limit: int, complain: Callable[[str], None]) -> Iterator[Record]:
    """Yields a file's records.

    Each is held back until the next starts, since a gzip member's checksum follows its data.
    """
    held, count = None, 0
    try:
        with archive.open() as file:
            read_record = _arc_record if file.peek(100).lstrip().startswith(ARC_START) else _warc_record
            while line := file.readline():
                if line.strip():
                    if held:
                        yield held
                    held = None
                    held = read_record(file, line, limit)
                    count += 1
    except EOFError:
        complain(f"{archive} is cut short after record {count:,}. What came before is imported.")
    except (*READ_ERRORS, ValueError) as error:
        if held and str(error).startswith(("CRC check failed", "Incorrect length")):
            held, count = None, count - 1
        complain(f"{archive} is damaged after record {count:,}: {error}. What came before is imported.")
    if held:
        yield held


def responses(archive: ArchiveFile, limit: int, complain: Callable[[str], None]) -> Iterator[Record]:
    """Yields a file's response and revisit records."""
    held = request = None
    for record in _records(archive, limit, complain):
        if record.kind == "request":
            request = record
            if held and _rules_out(request, held):
                held = held._replace(answers_get=False)
        elif record.kind in ("response", "revisit"):
            if held:
                yield held
            held = record._replace(answers_get=False) if request and _rules_out(request, record) else record
    if held:
        yield held


def _rules_out(request: Record, response: Record) -> bool:
    return not request.block.startswith(b"GET ") and any(
        one.fields.get("warc-concurrent-to", "") == other.fields.get("warc-record-id")
        for one, other in ((request, response), (response, request))
    )
