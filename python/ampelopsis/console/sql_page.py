"""The page that runs a user's read-only SQL."""

import time
from itertools import islice
from typing import Any

from starlette.responses import Response

from ampelopsis.console import downloads
from ampelopsis.console.context import RequestContext
from ampelopsis.crawl import Crawl
from ampelopsis.db import console_overview, item_views, query, reader, sandbox
from ampelopsis.db.files import examples
from ampelopsis.db.schema import VIEWS
from ampelopsis.errors import NoCrawlError, UsageError

ROWS = 200
SECONDS = (1, 10, 60)
DEFAULT_SECONDS = 10
FIRST_QUERY = "select url, title, size from pages limit 20"


def _render(context: RequestContext, text: str, status_code: int = 200, **values: Any) -> Response:
    with context.console.reading() as crawl:
        views = console_overview.view_columns(crawl.connect(), VIEWS + item_views.names(crawl.connect()))
    choices = {"limits": SECONDS, "limit": _seconds(context), "examples": examples(), "views": views}
    return context.render("sql.html", status_code, text=text, most=ROWS, **choices, **values)


def _seconds(context: RequestContext) -> int:
    return context.number("seconds", max(SECONDS)) or DEFAULT_SECONDS


def blank(context: RequestContext) -> Response:
    """Shows the form, filled in with an example."""
    return _render(context, examples().get(context.text("example"), FIRST_QUERY))


def run(context: RequestContext) -> Response:
    """Runs the query in the sandbox, and answers with a table or a CSV download."""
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
            return (_download if context.text("download") else _table)(context, crawl, text)
    except NoCrawlError:
        raise
    except UsageError as error:
        return _render(context, text, 400, error=str(error))
    finally:
        slots.release()


def _table(context: RequestContext, crawl: Crawl, text: str) -> Response:
    started = time.monotonic()
    with sandbox.select(crawl.database, text, _seconds(context), ROWS + 1) as (columns, found):
        rows = list(islice(found, ROWS + 1))
    took = time.monotonic() - started
    return _render(context, text, columns=columns, rows=rows[:ROWS], more=len(rows) > ROWS, took=took)


def _download(context: RequestContext, crawl: Crawl, text: str) -> Response:
    as_text = downloads.wants_text(context)
    with sandbox.select(crawl.database, text, _seconds(context), 1000, as_text) as (columns, rows):
        return downloads.of_result(context, "query", columns, rows)
