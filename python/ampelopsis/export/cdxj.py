"""The CDXJ index of a WARC file: a line for each record, sorted, and compressed in blocks that a reader can seek to."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC
from hashlib import sha256
from itertools import islice
from urllib.parse import urlencode

from ampelopsis.export.stored_responses import StoredResponse
from ampelopsis.export.warc import Written
from ampelopsis.model import Post
from ampelopsis.web import posts
from ampelopsis.web.urls import without_post

BLOCK_LINES = 1000
_URL = re.compile(r"\w+://(?:www\d*\.)?([^/]*?)(:\d+)?(/[^?]*)\??(.*)")


def surt(url: str) -> str:
    """A normalized URL's sort key, as ReplayWeb.page makes it: `com,example)/a?x=1` for `www.example.com/A?x=1`."""
    found = _URL.fullmatch(url.lower().replace(" ", "%20"))
    assert found
    host, port, path, query = found.groups("")
    ordered = "?" + "&".join(sorted(query.split("&"))) if query else ""
    return f"{','.join(reversed(host.split('.')))}{port}){path}{ordered}"


def line(response: StoredResponse, record: Written, filename: str) -> str:
    """A response's line in the index."""
    url = key = without_post(response.url)
    fields = {"url": url, "mime": response.media_type or "unk", "status": response.status}
    if response.post:
        query = _as_query(posts.from_text(response.post))
        key += f"{'&' if '?' in url else '?'}__wb_method=POST{'&' * bool(query)}{query}"
        fields |= {"method": "POST", "requestBody": query}
    about = json.dumps({**fields, **record._asdict(), "filename": filename})
    return f"{surt(key)} {response.fetched_at.astimezone(UTC):%Y%m%d%H%M%S} {about}\n"


def _as_query(post: Post) -> str:
    """A body as replay tools add it to the key: each value in JSON goes under its nearest name, numbered from 2."""
    if post.content_type == posts.FORM:
        return post.body.decode()
    times: Counter[str] = Counter()
    pairs, waiting = [], [("", json.loads(post.body))]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += reversed(value.items())
        elif isinstance(value, list):
            waiting += [(name, each) for each in reversed(value)]
        else:
            times[name] += 1
            text = value if isinstance(value, str) else json.dumps(value)
            pairs.append((f"{name}.{times[name]}_" if times[name] > 1 else name, text))
    return urlencode(pairs, errors="replace")


def write_blocks(write: Callable[[bytes], object], lines: Iterator[str], filename: str) -> Iterator[str]:
    """Writes sorted lines as gzip members, and yields the lines of the second index, which says where each starts."""
    yield f"!meta 0 {json.dumps({'format': 'cdxj-gzip-1.0', 'filename': filename})}\n"
    offset = 0
    while True:
        block = list(islice(lines, BLOCK_LINES))
        if offset and not block:
            return
        # Even an empty index is a gzip file.
        data = zlib.compress("".join(block).encode(), 6, wbits=31)
        write(data)
        if block:
            key, time, _ = block[0].split(" ", 2)
            place = {"offset": offset, "length": len(data), "digest": f"sha256:{sha256(data).hexdigest()}"}
            yield f"{key} {time} {json.dumps(place)}\n"
        offset += len(data)
