"""The POST that a parser asks for with a Link: its body, and the fragment that tells it from others to one address."""

import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from hashlib import sha256
from typing import Any
from urllib.parse import urlencode

from ampelopsis.model import Link, Post
from ampelopsis.web.urls import POST_MARK

FORM, JSON = "application/x-www-form-urlencoded", "application/json"
MAX_BYTES = 1_000_000


def of(link: Link) -> Post | None:
    """Returns a link's POST, or None if it is a GET. Raises ValueError with a whole sentence."""
    method = str(link.method).upper()
    if method == "GET":
        if link.form is not None or link.json is not None:
            raise ValueError('a link with form or json needs method="POST"')
        return None
    if method != "POST":
        raise ValueError(f"method must be GET or POST, not {link.method!r}")
    if link.json is None:
        post = Post(FORM, urlencode(list(_fields(() if link.form is None else link.form))).encode())
    elif link.form is None:
        post = Post(JSON, _json(link.json))
    else:
        raise ValueError("a link may have form or json, not both")
    if len(post.body) > MAX_BYTES:
        raise ValueError(f"the body of a POST is over the limit of {MAX_BYTES:,} bytes")
    return post


def _fields(form: Any) -> Iterator[tuple[str, str | bytes]]:
    """A list repeats its field, and None leaves it out."""
    pairs = list(form.items()) if isinstance(form, Mapping) else form
    if not isinstance(pairs, list | tuple) or not all(isinstance(p, list | tuple) and len(p) == 2 for p in pairs):
        raise ValueError(f"form must be a dict, or a list of names with values, not this {type(form).__name__}")
    for name, given in pairs:
        for value in given if isinstance(given, list | tuple) else [given]:
            if isinstance(value, str | bytes):
                yield name, value
            elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
                yield name, str(value)
            elif value is not None:
                raise ValueError(f"the form's field {name} must be text or a number, not a {type(value).__name__}")


def _json(data: Any) -> bytes:
    try:
        return json.dumps(data, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"json must have a JSON form: {error}") from None


def fragment(post: Post) -> str:
    """Returns #post-HASH. The order of a form's names or an object's keys is sent as given, but does not count here."""
    if post.content_type == JSON:
        body = json.dumps(json.loads(post.body), sort_keys=True).encode()
    else:
        body = b"&".join(sorted(post.body.split(b"&"), key=lambda pair: pair.partition(b"=")[0]))
    return POST_MARK + sha256(f"POST {post.content_type}\n".encode() + body).hexdigest()[:16]


def to_text(post: Post) -> str:
    """As the column amp_url.post has it: the media type, a line break, and the body, which is always ASCII."""
    return f"{post.content_type}\n{post.body.decode()}"


def from_text(text: str) -> Post:
    content_type, _, body = text.partition("\n")
    return Post(content_type, body.encode())
