"""Turns the HTTP message in a WARC record into the Response that a fetcher would have returned."""

import re
from io import BytesIO

from ampelopsis.export.warc_import.archive_files import GZIP
from ampelopsis.export.warc_import.warc_records import Record
from ampelopsis.model import Verdict
from ampelopsis.policy.outcomes import Response
from ampelopsis.web import http

MAX_HEAD = 256_000
_HEAD = re.compile(rb"HTTP/[\d.]+ +([1-9]\d\d)\b.*?(?:\n\r?\n|\Z)", re.DOTALL)
_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]+[ \t]*(?:;[^\r\n]*)?\r\n")
_CUT = Verdict("truncated", "the archive holds only part of the body")


def split(block: bytes) -> Response | None:
    """Splits a record's block into its final HTTP head and its body. None if the block is not HTTP."""
    start = 0
    while found := _HEAD.match(block, start, MAX_HEAD):
        start = found.end()
        if int(found[1]) >= 200:
            head = found[0].decode("latin-1")
            return Response(
                started=0, sent=0, status=int(found[1]), head=head, headers=http.fields(head), raw=block[start:]
            )
    return None


def unframe(response: Response, record: Record, limit: int) -> None:
    """Undoes chunking, and sets `error` if the body is not all there or is too large."""
    headers, length = response.headers, response.headers.get("content-length", "")
    if not record.whole:
        response.error = http.too_large(limit)
    elif "warc-truncated" in record.fields or "warc-segment-number" in record.fields:
        response.error = _CUT
    elif "chunked" in headers.get("transfer-encoding", "").lower():
        # Some writers store the body decoded, and leave the head as it was.
        if _CHUNK_SIZE.match(response.raw):
            _join_chunks(response)
    elif length.isdecimal() and len(length) < 20 and len(response.raw) < int(length) and not _is_decoded(response):
        response.error = _CUT
    if len(response.raw) > limit:
        response.error = http.too_large(limit)
    if _is_decoded(response):
        del headers["content-encoding"]


def _is_decoded(response: Response) -> bool:
    coding = response.headers.get("content-encoding", "").lower()
    if coding in ("br", "deflate"):
        return http.sniff(response.raw) == "text/html"
    return coding in ("gzip", "x-gzip") and bool(response.raw) and not response.raw.startswith(GZIP)


def _join_chunks(response: Response) -> None:
    from warcio.bufferedreaders import ChunkedDataException, ChunkedDataReader

    try:
        # The line end is for a writer that stopped at the last chunk's size.
        response.raw = ChunkedDataReader(BytesIO(response.raw + b"\r\n"), raise_exceptions=True).read()
    except ChunkedDataException:
        response.error = _CUT
