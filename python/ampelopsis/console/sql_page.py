"""The SQL box."""

import time
from collections.abc import Iterator
from functools import cache
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any

from starlette.responses import Response, StreamingResponse

from ampelopsis.console.context import Visit
from ampelopsis.crawl import Crawl
from ampelopsis.db import query, reader, sandbox
from ampelopsis.db.files import SQL
from ampelopsis.db.schema import VIEWS
from ampelopsis.db.session import Row
from ampelopsis.errors import NoCrawlError, UsageError
from ampelopsis.export import csv

ROWS = 200
SECONDS = (1, 10, 60)
DEFAULT_SECONDS = 10
MAX_DOWNLOAD = 500_000_000
FIRST_QUERY = "select url, title, size from pages limit 20"


@cache
def examples() -> dict[str, str]:
    return {path.stem: path.read_text("utf-8") for path in sorted((SQL / "examples").glob("*.sql"))}


def _render(visit: Visit, text: str, status_code: int = 200, **values: Any) -> Response:
    with visit.console.reading() as crawl:
        views = crawl.connect().rows("console_columns", VIEWS)
    choices = {"limits": SECONDS, "limit": _seconds(visit), "examples": examples(), "views": views}
    return visit.render("sql.html", status_code, text=text, most=ROWS, **choices, **values)


def _seconds(visit: Visit) -> int:
    return visit.number("seconds", max(SECONDS)) or DEFAULT_SECONDS


def blank(visit: Visit) -> Response:
    return _render(visit, examples().get(visit.text("example"), FIRST_QUERY))


def run(visit: Visit) -> Response:
    text, slots = visit.text("query"), visit.console.query_slots
    if not text:
        return _render(visit, text, 400, error="Write a query, or choose an example.")
    if not slots.acquire(blocking=False):
        return _render(visit, text, 429, error="Other queries are still running. Try again when they have ended.")
    try:
        with visit.console.writing() as crawl:
            if crawl.database.server:
                reader.prepare_embedded(crawl.connect())
            query.refresh_statistics(crawl.connect())
            return (_download if visit.text("download") else _table)(visit, crawl, text)
    except NoCrawlError:
        raise
    except UsageError as error:
        return _render(visit, text, 400, error=str(error))
    finally:
        slots.release()


def _table(visit: Visit, crawl: Crawl, text: str) -> Response:
    started = time.monotonic()
    with sandbox.select(crawl.database, text, _seconds(visit), ROWS + 1) as (columns, found):
        rows = list(islice(found, ROWS + 1))
    took = time.monotonic() - started
    return _render(visit, text, columns=columns, rows=rows[:ROWS], more=len(rows) > ROWS, took=took)


def _download(visit: Visit, crawl: Crawl, text: str) -> Response:
    """All of it is written first, so that a query that fails late gives an error and not half a file."""
    file = TemporaryFile()  # noqa: SIM115  The response closes it.

    def bounded(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            if file.tell() > MAX_DOWNLOAD:
                raise UsageError("The result is too large for a download. Use the command: export --query")
            yield row

    try:
        with sandbox.select(crawl.database, text, _seconds(visit), 1000) as (columns, rows):
            csv.write(file, columns, bounded(rows))
    except BaseException:
        file.close()
        raise
    headers = {"content-disposition": 'attachment; filename="query.csv"', "content-length": str(file.tell())}
    return StreamingResponse(_chunks(file), headers=headers, media_type="text/csv")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(1 << 18):
            yield chunk
