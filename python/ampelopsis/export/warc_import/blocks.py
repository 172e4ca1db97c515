"""Reads a record's block, and finds its true end if the length that it states is slightly wrong."""

import re
from typing import NamedTuple

from ampelopsis.export.warc_import import digests
from ampelopsis.export.warc_import.lookahead import Lookahead

# How far from its stated end a block's true end is looked for.
SLACK = 1024
# Enough to hold the first line of a record.
_LINE = 4096
_HTTP_LENGTH = re.compile(rb"(?im)^content-length:[ \t]*(\d{1,18})\s*$")


class Framing(NamedTuple):
    """What follows each block in a format, and how its next record starts."""

    separator: bytes
    start: re.Pattern[bytes]


class Block(NamedTuple):
    # Only the start, if it is not `whole`.
    data: bytes
    whole: bool
    # Whether the stated length was wrong.
    mended: bool


def read(file: Lookahead, framing: Framing, length: int, limit: int, digest: str | None) -> Block:
    """Reads at most about `limit` bytes of a block. Raises EOFError if it is cut, and ValueError if it has no end."""
    stated = min(length, SLACK)
    whole = length <= limit
    data = file.read(min(length - stated, limit))
    file.skip(length - stated - len(data))
    window = file.peek(stated + SLACK + _LINE)
    is_last = len(window) < stated + SLACK + _LINE
    after = stated + len(framing.separator)
    is_separated = window[stated:after] == framing.separator

    def is_proven(end: int) -> bool:
        return whole and end <= len(window) and _is_complete(data + window[:end], digest)

    if is_separated and (after == len(window) or framing.start.match(window, after)):
        end, following = stated, after
    else:
        starts = [found.start() for found in framing.start.finditer(window)] + [len(window)] * is_last
        starts = [start for start in starts if start <= after + SLACK]
        ends = [(at - len(framing.separator), at) for at in starts if window.endswith(framing.separator, 0, at)]
        # Some writers put more or fewer line ends between records.
        blank = [(stated, at) for at in starts if at >= stated and not window[stated:at].strip()]
        if len(window) <= stated:
            blank = []
        proven = [place for place in blank + ends if is_proven(place[0])]
        # With nothing to prove it, a file that ends too soon was cut.
        likely = [place for place in ends if place[1] < len(window) or len(window) > stated]
        if not (places := proven or (blank or [(stated, after)] if is_separated else likely or blank)):
            file.skip(after)
            raise ValueError("the next is not as long as it says")
        end, following = places[0]
    file.skip(following)
    return Block(data + window[:end] if whole else data, whole, end != stated)


def _is_complete(block: bytes, digest: str | None) -> bool:
    """Whether the block's digest, or else the HTTP message in it, shows that it ends just here."""
    if digest:
        return digests.matches(digest, block)
    head, _, body = block.partition(b"\r\n\r\n")
    if found := _HTTP_LENGTH.search(head):
        return int(found[1]) == len(body)
    return b"chunked" in head.lower() and (b"\n" + body).endswith(b"\n0\r\n\r\n")
