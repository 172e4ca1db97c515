"""The queries that exports and imports read stored responses with."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from psycopg.sql import Identifier

from ampelopsis.db.session import Session


class ResponseKey(NamedTuple):
    """Identifies one attempt at a URL, and gives the size of its body."""

    host_id: int
    url_id: int
    attempt: int
    size: int
    url: str


class PackedResponse(NamedTuple):
    """A stored response whose body is still compressed. `frame` is None if no body was kept."""

    url: str
    role: str
    depth: int
    seed: bool
    fetched_at: datetime
    status: int
    head: str
    size: int | None
    dictionary_id: int | None
    frame: bytes | None
    rendered: bool | None
    media_type: str | None
    title: str | None
    post: str | None


class IndexedContent(NamedTuple):
    """What the index stage has of a page. `recipe` is None if it has nothing, or the page has changed since."""

    title: str | None
    markdown: str | None
    problem: str | None
    recipe: int | None


class PackedVersion(NamedTuple):
    """The head and the compressed body of one version of a page."""

    head: str
    dictionary_id: int | None
    frame: bytes
    # Whether it was imported with the digest by which its archive knows it.
    has_digest: bool


class Payload(NamedTuple):
    """A digest by which an archive knows a body, that body's own hash, and a URL that gave it."""

    digest: str
    hash: bytes
    url: str


def exportable_views(session: Session) -> dict[str, str]:
    """The views and the user's own tables in the crawl's schema: each name, and how SQL must spell it."""
    return dict(session.rows("exportable_views"))


def view_statement(view: str, equal: Sequence[str], order: Sequence[str]) -> str:
    """Selects the rows of a view whose columns `equal` are $1, $2 and so on. In `order`, "-name" sorts downwards."""
    tests = [f"{Identifier(name).as_string()} = ${n}" for n, name in enumerate(equal, 1)]
    keys = [Identifier(name.removeprefix("-")).as_string() + " desc" * name.startswith("-") for name in order]
    statement = f"select * from {Identifier(view).as_string()} where {' and '.join(tests) or 'true'}"
    return f"{statement} order by {', '.join(keys)}" if keys else statement


def response_keys(session: Session, contents_only: bool) -> Iterator[list[ResponseKey]]:
    """Lists all stored responses, or only the current ones of the pages in `contents`, in chunks.

    The list is as of one moment. It is held in a cursor, so keep the session pinned while reading it.
    """
    session.run("list_contents" if contents_only else "list_responses")
    while keys := session.records(ResponseKey, "read_list"):
        yield keys
    session.run("close_list")


def responses(session: Session, keys: Sequence[ResponseKey]) -> list[PackedResponse]:
    """The responses that have these keys, in the same order."""
    return session.records(
        PackedResponse,
        "listed_responses",
        host_ids=[key.host_id for key in keys],
        url_ids=[key.url_id for key in keys],
        attempts=[key.attempt for key in keys],
    )


def contents(session: Session, keys: Sequence[ResponseKey]) -> list[IndexedContent]:
    """What the index stage has of these pages, in the same order."""
    host_ids, url_ids = [key.host_id for key in keys], [key.url_id for key in keys]
    return session.records(IndexedContent, "listed_contents", host_ids=host_ids, url_ids=url_ids)


def versions_between(session: Session, url: str, since: datetime, until: datetime) -> list[PackedVersion]:
    """A URL's last few distinct bodies that were fetched from `since` up to `until`, the latest first."""
    return session.records(PackedVersion, "versions_between", url=url, since=since, until=until)


def add_payloads(session: Session, payloads: Sequence[Payload]) -> None:
    """Remembers the digests of those of these bodies that were stored."""
    if payloads:
        digests, hashes, urls = map(list, zip(*payloads, strict=True))
        session.run("add_payloads", digests=digests, hashes=hashes, urls=urls)


def version_with_payload(session: Session, digest: str) -> PackedVersion | None:
    """The imported body that an archive knows by this digest, if the crawl still has it."""
    return next(iter(session.records(PackedVersion, "version_with_payload", digest=digest)), None)
