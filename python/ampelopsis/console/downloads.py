"""Downloads: the rows of a screen as a file, in any of the export's formats.

A screen shows `menu` from templates/downloads.html, whose links are its own address with `download=FORMAT`. If
`asked` is true, its view returns one of the `of_` functions, outside `Console.reading`.

A file is written whole, with no name on disk, before any of it is sent. So a failure gives an error page and never
half a file, and nothing is left behind.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar, cast

from starlette.responses import Response, StreamingResponse

from ampelopsis.console.context import RequestContext
from ampelopsis.console.indexer import goals_of
from ampelopsis.crawl import Crawl
from ampelopsis.db import export, query, rules
from ampelopsis.db.query import Column
from ampelopsis.db.session import Row, Session
from ampelopsis.errors import UsageError
from ampelopsis.export import markdown, page_contents, session_cookies
from ampelopsis.export.conditions import Wanted
from ampelopsis.export.exporter import TABULAR
from ampelopsis.export.values import as_text
from ampelopsis.store.bodies import unpacker_for

R = TypeVar("R", bound=Row)
MAX_BYTES = 500_000_000
# How long a download waits for the index stage.
INDEX_SECONDS = 30
MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
    "md": "text/markdown",
    "zip": "application/zip",
}


def asked(context: RequestContext) -> str:
    """The format that the request wants as a download, or "" if it wants the screen."""
    return context.text("download")


def of_view(
    context: RequestContext,
    view: str,
    *,
    order: Sequence[str] = (),
    keep: Callable[[Mapping[str, Any]], bool] | None = None,
    **equal: object,
) -> Response:
    """All the rows of a view whose columns equal these values, once the index stage has caught up with it.

    A value of None or "" selects everything. In `order`, "-name" sorts a column downwards. `keep` narrows
    the rows further, given each by its columns' names.
    """
    wanted = {column: str(value) for column, value in equal.items() if value not in (None, "")}
    with Crawl(context.console.config) as crawl:
        session = crawl.connect()
        if view not in export.exportable_views(session):
            raise UsageError(f"There is no view {view!r}.")
        statement = export.view_statement(view, list(wanted), order)
        wait_for_index(context, session, goals_of(session, statement))
        stream = query.stream(crawl.connect(), statement, wants_text(context), list(wanted.values()))
        columns, rows = cast(list[Column], next(stream)), cast(Iterator[Row], stream)
        if keep:
            names = [column.name for column in columns]
            rows = (row for row in rows if keep(dict(zip(names, row, strict=True))))
        return of_result(context, view, columns, rows)


def of_rows(context: RequestContext, name: str, types: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> Response:
    """Rows of Python values. `types` gives each column's name and its type in SQL, such as text, int8 or jsonb."""
    columns = [query.column(*each) for each in types.items()]
    cells = (tuple(map(as_text, row) if wants_text(context) else row) for row in rows)
    return _of_table(context, name, columns, cells)


def wants_text(context: RequestContext) -> bool:
    """Whether the format takes each value as text, and not as a Python value."""
    return asked(context) == "csv"


def of_result(context: RequestContext, name: str, columns: Sequence[Column], rows: Iterator[Row]) -> Response:
    """A query's result, read as `wants_text` says. As in an export, it holds no login's cookies."""
    with context.console.reading() as crawl:
        book = rules.rulebook(crawl.connect(), crawl.config, True)
    return _of_table(context, name, columns, session_cookies.hide_in_rows([each.name for each in columns], rows, book))


def of_markdown(context: RequestContext, name: str, wanted: Wanted = lambda url: True) -> Response:
    """The Markdown of the pages whose URLs are wanted, as a zip of the folder that an export would write."""
    with Crawl(context.console.config) as crawl:
        book = rules.rulebook(crawl.connect(), crawl.config, True)
        pages = page_contents.contents(crawl.connect(), unpacker_for(crawl.connect), book, wanted)
        return of_file(name, "zip", lambda file: markdown.write_zip(file, _bounded(pages)))


def of_file(name: str, suffix: str, write: Callable[[IO[bytes]], object]) -> Response:
    """Whatever `write` writes, as the file NAME.SUFFIX."""
    file = TemporaryFile()  # noqa: SIM115  The response closes it.
    try:
        write(file)
        file.flush()
    except BaseException as error:
        file.close()
        if isinstance(error, OSError):
            raise UsageError(
                f"Cannot write the download: {error.strerror}. Set TMPDIR to a folder with room."
            ) from None
        raise
    safe_name = re.sub(r"[^A-Za-z0-9_.-]+", "-", name)[:100].strip("-.") or "download"
    headers = {
        "content-disposition": f'attachment; filename="{safe_name}.{suffix}"',
        "content-length": str(file.tell()),
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type=MEDIA_TYPES[suffix])


def wait_for_index(context: RequestContext, session: Session, goals: Sequence[str]) -> None:
    """Has the index reach these goals, or raises UsageError, since the download would not be whole."""
    if lag := context.console.indexer.reach(session, goals, INDEX_SECONDS):
        raise UsageError(f"The download would lack rows. {lag}")


def _of_table(context: RequestContext, name: str, columns: Sequence[Column], rows: Iterable[Row]) -> Response:
    format = asked(context)
    if format not in TABULAR:
        raise UsageError(f"These rows have no such download. Choose from: {', '.join(TABULAR)}.")
    return of_file(name, format, lambda file: TABULAR[format](file, columns, _bounded(rows)))


def _bounded(rows: Iterable[R]) -> Iterator[R]:
    size = 0
    for row in rows:
        size += sum(len(cell) if isinstance(cell, str | bytes) else len(str(cell)) for cell in row) + len(row)
        if size > MAX_BYTES:
            raise UsageError(f"That is over {MAX_BYTES // 10**6} MB, too much for a download. Use the command: export")
        yield row


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(1 << 18):
            yield chunk
