"""Reads the pages' Markdown from the index, and makes any that the index lacks or has out of date.

That is all of it for a role that can only read a crawl which nobody has indexed.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ampelopsis.config import products
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db import export
from ampelopsis.db.session import Session
from ampelopsis.export.conditions import Wanted
from ampelopsis.export.stored_responses import StoredResponse, key_batches, unpacked
from ampelopsis.store.bodies import Unpacker
from ampelopsis.web import http
from ampelopsis.web.urls import host_of


class PageContent(NamedTuple):
    """A page's Markdown, or else the problem that it has none for."""

    url: str
    title: str | None
    markdown: str | None
    problem: str | None = None


def contents(session: Session, unpacker: Unpacker, rules: Rulebook, wanted: Wanted) -> Iterator[PageContent]:
    """Yields the content of each wanted page, as these rules make it."""
    for keys in key_batches(session, wanted, contents_only=True):
        yield from of_keys(session, unpacker, rules, keys)


def of_keys(
    session: Session, unpacker: Unpacker, rules: Rulebook, keys: Sequence[export.ResponseKey]
) -> Iterator[PageContent]:
    """Yields the content of the pages whose current responses have these keys."""
    recipe_of = lru_cache(1)(lambda host: products.page_recipe("content", rules.for_host(host)))
    missing = []
    for key, row in zip(keys, export.contents(session, keys), strict=True):
        if row.recipe == recipe_of(host_of(key.url)):
            yield PageContent(key.url, row.title, row.markdown, row.problem)
        else:
            missing.append(key)
    if missing:
        yield from (_make(page, rules) for page in unpacked(session, unpacker, missing))


def _make(page: StoredResponse, rules: Rulebook) -> PageContent:
    from ampelopsis.workers.index.content import content_of

    if page.body is None:
        return PageContent(page.url, None, None, "its body is missing")
    settings = rules.for_host(host_of(page.url))
    try:
        made = content_of(page.media_type or "", page.url, http.fields(page.head), page.body, settings)
    except ValueError as error:
        return PageContent(page.url, None, None, str(error))
    return PageContent(page.url, made.title, made.markdown)
