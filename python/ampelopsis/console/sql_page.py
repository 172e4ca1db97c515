"""The page that runs a user's read-only SQL."""

import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple

from starlette.responses import Response

from ampelopsis.console import downloads
from ampelopsis.console.context import RequestContext
from ampelopsis.console.indexer import goals_of
from ampelopsis.crawl import Crawl
from ampelopsis.db import console_overview, item_views, query, reader, sandbox
from ampelopsis.db.files import examples
from ampelopsis.db.schema import VIEWS
from ampelopsis.db.session import Row
from ampelopsis.errors import AmpelopsisError, NoCrawlError, UsageError

ROWS = 200
# Rows are fetched a few at a time, since any of them may be huge.
BATCH = 25
# How many characters are shown of a cell, and of all the cells of a page.
MAX_CELL = 5000
MAX_PAGE = 1_000_000
# How many characters are shown on each side of a mistake.
AROUND = 60
SECONDS = (1, 10, 60)
DEFAULT_SECONDS = 10
# How long a query waits for the index stage.
INDEX_SECONDS = 10
FIRST_QUERY = "select url, title, size from pages limit 20"


class Cell(NamedTuple):
    """The start of a value, and the length of all of it."""

    text: str
    length: int


class Place(NamedTuple):
    """Where in a query a mistake is, with the text of its line around it."""

    line: int
    column: int
    before: str
    word: str
    after: str


def place_of(text: str, offset: int) -> Place:
    """The place of the character at an offset, which may be the end of the text."""
    before, rest = text[:offset].rpartition("\n")[2], text[offset:].partition("\n")[0]
    word = rest[:AROUND].partition(" ")[0]
    after = rest[len(word) :]
    return Place(
        line=text.count("\n", 0, offset) + 1,
        column=len(before) + 1,
        before="…" * (len(before) > AROUND) + before[-AROUND:],
        word=word,
        after=after[:AROUND] + "…" * (len(after) > AROUND),
    )


def blank(context: RequestContext) -> Response:
    """Shows the form, filled in with an example or with the query of a link, which it does not run."""
    chosen = context.text("query") or examples().get(context.text("example"))
    return _render(context, chosen or FIRST_QUERY, is_fresh=not chosen)


def stale(context: RequestContext) -> Response:
    """Answers a form from before the console started: it keeps the query, and does not run it."""
    error = "The console has restarted since this page was opened, so the query did not run. Run it again."
    return _render(context, context.text("query"), 403, error=error)


def run(context: RequestContext) -> Response:
    """Runs the query in the sandbox, and answers with a page of its rows or a download of them all."""
    text, slots = context.text("query"), context.console.query_slots
    if not text:
        return _render(context, text, 400, error="Write a query, or choose an example.")
    if not slots.acquire(blocking=False):
        return _render(context, text, 429, error="Other queries are still running. Try again when they have ended.")
    try:
        with context.console.writing() as crawl:
            if crawl.database.server:
                reader.prepare_embedded(crawl.connect())
            query.refresh_statistics(crawl.connect())
            return (_download if downloads.asked(context) else _table)(context, crawl, text)
    except NoCrawlError:
        raise
    except sandbox.MistakeError as error:
        return _render(context, text, 400, error=str(error), place=place_of(text, error.offset), offset=error.offset)
    except AmpelopsisError as error:
        return _render(context, text, 400 if isinstance(error, UsageError) else 503, error=str(error))
    finally:
        slots.release()


def _render(context: RequestContext, text: str, status_code: int = 200, **values: Any) -> Response:
    views = []
    # An error is shown with its query even if the database has gone.
    with suppress(AmpelopsisError) if "error" in values else nullcontext(), context.console.reading() as crawl:
        views = console_overview.view_columns(crawl.connect(), VIEWS + item_views.names(crawl.connect()))
    choices = {"limits": SECONDS, "limit": _seconds(context), "examples": examples(), "views": views}
    return context.render("sql.html", status_code, text=text, **choices, **values)


def _seconds(context: RequestContext) -> int:
    return context.number("seconds", max(SECONDS)) or DEFAULT_SECONDS


def _table(context: RequestContext, crawl: Crawl, text: str) -> Response:
    lag = context.console.indexer.reach(crawl.connect(), goals_of(crawl.connect(), text), INDEX_SECONDS)
    started, skip = time.monotonic(), context.number("skip")
    with sandbox.select(crawl.database, text, _seconds(context), BATCH, skip=skip) as (columns, found):
        rows, more = _page_of(found)
    return _render(
        context,
        text,
        columns=columns,
        rows=rows,
        skip=skip,
        more=more,
        # Big rows make short pages, so a step back is as long as the last full page.
        previous=max(skip - (len(rows) if more else context.number("step") or ROWS), 0),
        is_ordered="order" in sandbox.names_in(text),
        lag=lag,
        took=time.monotonic() - started,
    )


def _page_of(found: Iterator[Row]) -> tuple[list[list[Cell | None]], bool]:
    """The rows that fit on a page, and whether any follow."""
    rows: list[list[Cell | None]] = []
    size = 0
    for row in found:
        if len(rows) == ROWS or size > MAX_PAGE:
            return rows, True
        rows.append([None if value is None else Cell(value[:MAX_CELL], len(value)) for value in row])
        size += sum(len(cell.text) for cell in rows[-1] if cell)
    return rows, False


def _download(context: RequestContext, crawl: Crawl, text: str) -> Response:
    downloads.wait_for_index(context, crawl.connect(), goals_of(crawl.connect(), text))
    as_text = downloads.wants_text(context)
    with sandbox.select(crawl.database, text, _seconds(context), 1000, as_text) as (columns, rows):
        return downloads.of_result(context, "query", columns, rows)
