"""Undoing the content codings of a body, within a limit."""

import re
import zlib
from io import BytesIO

from ampelopsis.model import Verdict

_MAX_CODINGS = 5
_CODINGS = {"gzip", "x-gzip", "deflate", "br"}
# Real codings that we cannot undo. Servers also put charsets and other harmless words in the header.
_FOREIGN = re.compile(r"(?:x-)?(?:compress|dcb|dcz|sdch|aes128gcm|exi|pack200-gzip|bzip2?|xz|lzma|lz4|snappy|zstd)")
_HARMLESS = re.compile(r"identity|none|(?:utf|ucs).*|")
# A frame, or one that is to be skipped.
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
# The zstd decoder takes no limit, and this much input makes at most 8 MB.
_ZSTD_STEP = 256
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


def too_large(limit: int) -> Verdict:
    return Verdict("too_large", f"the body is over the limit of {limit:,} bytes")


def decode(raw: bytes, content_encoding: str, limit: int, is_text: bool = False) -> bytes | Verdict:
    """Undoes content codings, and never holds much more than `limit` bytes.

    A label that we do not know is ignored, unless the body bears it out. `is_text` is what its media type says.
    """
    labels = [name for name in re.split(r"[,\s]+", content_encoding.lower()) if not _HARMLESS.fullmatch(name)]
    if len(labels) > _MAX_CODINGS:
        return Verdict("bad_response", f"the body has more than {_MAX_CODINGS} content codings")
    body: bytes | Verdict = raw
    for label in reversed(labels):
        if isinstance(body, Verdict) or not body:
            break
        if label in _CODINGS:
            body = _decompress(body, label, limit)
        elif label == "zstd" and _ZSTD.match(body):
            body = _decompress_zstd(body, limit)
        elif not _CODINGS.intersection(labels[: labels.index(label)]) and _is_coded(body, label, is_text):
            return Verdict("bad_response", f"the body is labelled {label[:40]!r}, and its coding cannot be undone")
    return body


def _is_coded(body: bytes, label: str, is_text: bool) -> bool:
    """About a tenth of compressed or encrypted bytes are control characters, and next to none of a text's."""
    if body.startswith((b"\xff\xfe", b"\xfe\xff")) or not (is_text or _FOREIGN.fullmatch(label)):
        return False
    start = body[:2048]
    return 50 * len(_CONTROL.findall(start)) > len(start)


def _decompress(raw: bytes, coding: str, limit: int) -> bytes | Verdict:
    from urllib3 import HTTPResponse
    from urllib3.exceptions import HTTPError

    try:
        body = HTTPResponse(BytesIO(raw), {"content-encoding": coding}, preload_content=False).read(limit + 1)
    except HTTPError:
        return Verdict("bad_response", f"the body is not valid {coding}")
    if len(body) > limit:
        return too_large(limit)
    # A whole gzip stream ends with its length, unless it has several members or padding.
    if coding.endswith("gzip") and raw[-4:] != len(body).to_bytes(4, "little"):
        stream = zlib.decompressobj(31)
        stream.decompress(raw, limit + 1)
        if not stream.eof:
            return Verdict("truncated", "the gzip stream stops short")
    return body


def _decompress_zstd(raw: bytes, limit: int) -> bytes | Verdict:
    import zstandard

    decompressor, body, position = zstandard.ZstdDecompressor(), bytearray(), 0
    while _ZSTD.match(raw, position):
        frame = decompressor.decompressobj()
        while not frame.eof:
            if not (step := raw[position : position + _ZSTD_STEP]):
                return Verdict("truncated", "the zstd stream stops short")
            try:
                body += frame.decompress(step)
            except zstandard.ZstdError:
                return Verdict("bad_response", "the body is not valid zstd")
            if len(body) > limit:
                return too_large(limit)
            position += len(step) - len(frame.unused_data)
    return bytes(body)
