"""Writing WARC 1.1."""

import re
import zlib
from base64 import b32encode
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from hashlib import sha1
from http.client import responses as phrases
from typing import IO, NamedTuple
from uuid import uuid4

from ampelopsis import __version__
from ampelopsis.export.stored_responses import StoredResponse
from ampelopsis.model import Post
from ampelopsis.web import posts
from ampelopsis.web.urls import host_of, target_of, without_post

# Fields of our own, which let an import put each URL back in its place.
ROLE, DEPTH, SEED = "Ampelopsis-Role", "Ampelopsis-Depth", "Ampelopsis-Seed"
RENDERED = "Ampelopsis-Rendered"
# What the views call a POST. Its target is the bare address, where replay tools look for it.
POST_URL = "Ampelopsis-URL"
_FRAMING = ("content-length", "content-encoding", "transfer-encoding", "trailer")
_CHECKSUMS = ("content-md5", "content-digest", "repr-digest", "digest")
_FIELD = re.compile(r"([!#-'*+.^-z|~\dA-Z-]+)[ \t]*:(.*)", re.DOTALL)


class Written(NamedTuple):
    """Where a response's record lies in the file, and the digest of its payload."""

    offset: int
    length: int
    digest: str


class Writer:
    """Writes a warcinfo record, and then a record for each response that it is given."""

    def __init__(self, write: Callable[[bytes], object], zipped: bool) -> None:
        self._write, self._zipped, self._offset = write, zipped, 0
        about = f"software: Ampelopsis/{__version__}\r\nformat: WARC File Format 1.1\r\n".encode()
        self._info = self._record("warcinfo", datetime.now(UTC), {"Content-Type": "application/warc-fields"}, about)

    def add(self, response: StoredResponse) -> Written:
        """Writes a response's record. That of a POST is followed by its request's."""
        body, start = response.body or b"", self._offset
        fields = {
            "WARC-Target-URI": without_post(response.url),
            "WARC-Warcinfo-ID": self._info,
            "WARC-Payload-Digest": _digest(body),
            "Content-Type": "application/http; msgtype=response",
            ROLE: response.role,
            DEPTH: str(response.depth),
        }
        if response.seed:
            fields[SEED] = "true"
        if response.rendered is not None:
            fields[RENDERED] = str(response.rendered).lower()
        if response.body is None and (response.size or response.status >= 400):
            fields["WARC-Truncated"] = "unspecified"
        if response.post:
            fields[POST_URL] = response.url
        name = self._record("response", response.fetched_at, fields, _head(response) + body)
        written = Written(start, self._offset - start, fields["WARC-Payload-Digest"])
        if response.post:
            self._add_request(without_post(response.url), posts.from_text(response.post), response.fetched_at, name)
        return written

    def _add_request(self, url: str, post: Post, date: datetime, response_id: str) -> None:
        """Of the header fields it has those that the crawl keeps, so no cookie and no login."""
        head = f"POST {target_of(url)} HTTP/1.1\r\nHost: {host_of(url)}\r\n"
        head += f"Content-Type: {post.content_type}\r\nContent-Length: {len(post.body)}\r\n\r\n"
        fields = {
            "WARC-Target-URI": url,
            "WARC-Warcinfo-ID": self._info,
            "WARC-Concurrent-To": response_id,
            "WARC-Payload-Digest": _digest(post.body),
            "Content-Type": "application/http; msgtype=request",
        }
        self._record("request", date, fields, head.encode() + post.body)

    def _record(self, kind: str, date: datetime, fields: dict[str, str], block: bytes) -> str:
        name = f"<urn:uuid:{uuid4()}>"
        fields = {
            "WARC-Type": kind,
            "WARC-Record-ID": name,
            "WARC-Date": timestamp(date),
            **fields,
            "WARC-Block-Digest": _digest(block),
            "Content-Length": str(len(block)),
        }
        header = "WARC/1.1\r\n" + "".join(f"{key}: {value}\r\n" for key, value in fields.items()) + "\r\n"
        data = b"".join((header.encode(), block, b"\r\n\r\n"))
        if self._zipped:
            # A gzip member for each record lets a reader seek.
            data = zlib.compress(data, 6, wbits=31)
        self._write(data)
        self._offset += len(data)
        return name


def write(file: IO[bytes], responses: Iterable[StoredResponse], zipped: bool) -> None:
    """Writes the responses as one WARC file."""
    writer = Writer(file.write, zipped)
    for response in responses:
        writer.add(response)


def timestamp(date: datetime) -> str:
    """A time as WARC and RFC 3339 write it."""
    return date.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _digest(data: bytes) -> str:
    return "sha1:" + b32encode(sha1(data, usedforsecurity=False).digest()).decode()


def _head(response: StoredResponse) -> bytes:
    """The HTTP head that fits the stored, decoded body. Fields that no longer apply get the prefix X-Archive-Orig-."""
    status_line, *lines = re.split(r"\r?\n", re.sub(r"\r?\n[ \t]+", " ", response.head))
    version, *rest = status_line.split(None, 2)
    phrase = rest[1].strip() if len(rest) > 1 else phrases.get(response.status, "")
    fields = [(found[1], found[2].strip(" \t")) for found in map(_FIELD.fullmatch, lines) if found]
    length = str(len(response.body or b""))
    altered = response.body is None or any(name.lower() == "content-encoding" for name, _ in fields)
    # Readers of WARC know no HTTP/2.
    head = [f"{'HTTP/1.0' if version == 'HTTP/1.0' else 'HTTP/1.1'} {response.status} {phrase}"]
    for name, value in fields:
        if (name.lower(), value) != ("content-length", length):
            outdated = name.lower() in _FRAMING or (altered and name.lower() in _CHECKSUMS)
            head.append(f"{'X-Archive-Orig-' * outdated}{name}: {value}")
    head += f"Content-Length: {length}", "", ""
    return "\r\n".join(line.replace("\r", " ") for line in head).encode("latin-1", "replace")
