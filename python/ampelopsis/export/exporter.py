"""Checks an export's arguments, chooses its format, and runs it."""

import gzip
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import IO, TypeVar, cast

from ampelopsis.config import Config
from ampelopsis.config.products import PRODUCTS
from ampelopsis.db import export, query, read_only, rules
from ampelopsis.db.session import Row, Session
from ampelopsis.errors import AmpelopsisError, UsageError
from ampelopsis.export import (
    conditions,
    csv,
    jsonl,
    output_files,
    page_contents,
    parquet,
    session_cookies,
    stored_responses,
    xlsx,
)
from ampelopsis.export.page_contents import PageContent
from ampelopsis.store.bodies import Unpacker

log = logging.getLogger(__name__)

T = TypeVar("T")
FORMATS = ("jsonl", "csv", "xlsx", "parquet", "markdown", "warc", "wacz")
TABULAR: dict[str, Callable[[IO[bytes], Sequence[query.Column], Iterable[Row]], None]] = {
    "jsonl": jsonl.write,
    "csv": csv.write,
    "xlsx": xlsx.write,
    "parquet": parquet.write,
}
_SUFFIXES = {".ndjson": "jsonl"} | {f".{name}": name for name in FORMATS if name != "markdown"}
MAX_WARNINGS = 10


@dataclass
class Exported:
    """What an export did. `count` is of rows, responses or pages; `written` and `removed` are of Markdown files."""

    format: str
    path: str
    count: int = 0
    written: int = 0
    removed: int = 0
    # Pages that are left out because their Markdown could not be made.
    unreadable: int = 0


class Export:
    """One export. Making it raises UsageError for any mistake that can be found without the database."""

    def __init__(
        self,
        path: str | Path,
        format: str | None = None,
        view: str | None = None,
        query: str | None = None,
        where: str | None = None,
    ) -> None:
        self.path = os.path.expanduser(path)
        if not self.path:
            raise UsageError("The path to export to is empty. Give one, such as pages.jsonl.")
        self.format, self._view, self._query = format or self._guess(), view, query
        if self.format not in FORMATS:
            raise UsageError(f"There is no format {self.format!r}. Choose from: {', '.join(FORMATS)}.")
        if view is not None and query is not None:
            raise UsageError("Give a view or a query, not both.")
        if where is not None and query is not None:
            raise UsageError("--where is for a view. Put the condition in the query.")
        if where is not None and not where.strip():
            raise UsageError("The condition is empty. Give one, such as: --where \"host = 'example.org'\"")
        self._where = where
        own_views = (None, "pages", "contents") if self.format == "markdown" else (None, "pages")
        if self.format not in TABULAR and (view not in own_views or query is not None):
            raise UsageError(
                f"{self.format} holds stored pages. For a view or a query, use jsonl, csv, xlsx or parquet."
            )
        self._zipped = self.path.lower().endswith(".gz")
        if self._zipped and self.format in ("xlsx", "parquet", "markdown", "wacz"):
            raise UsageError(f"{self.format} cannot be gzipped. Leave .gz off {self.path}.")
        self._check_path()
        if self.format == "parquet":
            parquet.library()

    def _guess(self) -> str:
        if self.path == output_files.STDOUT:
            return "jsonl"
        if self.path.endswith("/") or os.path.isdir(self.path):
            return "markdown"
        if found := _SUFFIXES.get(Path(self.path.lower().removesuffix(".gz")).suffix):
            return found
        raise UsageError(
            f"The name {self.path} does not tell the format. End it in .jsonl, .csv, .xlsx, .parquet, .warc, "
            ".warc.gz or .wacz, or in / for a folder of Markdown, or give --format."
        )

    def _check_path(self) -> None:
        path, wants_folder = Path(os.path.realpath(self.path)), self.format == "markdown"
        if wants_folder and (output_files.is_stream(self.path) or os.path.isfile(path)):
            raise UsageError(f"Markdown is a file for each page, and {self.path} is not a folder. Name one.")
        if output_files.is_stream(self.path):
            return
        if not wants_folder and (os.path.isdir(path) or self.path.endswith("/")):
            raise UsageError(f"{self.path} is a folder. Name a file, such as pages.{self.format}.")
        output_files.check_writable(self.path)

    def statement(self, session: Session) -> str:
        """The SQL whose rows are exported: the user's query, or a select from the view."""
        if self._query is not None:
            return self._query
        views = export.exportable_views(session)
        name = "pages" if self._view is None else self._view
        if name not in views:
            raise UsageError(f"There is no view {name!r}. Choose from: {', '.join(views)}; or give --query.")
        return conditions.rows_query(views[name], self._where)

    def check(self, session: Session) -> None:
        """Raises UsageError for a mistake in the view, the query or the condition. It runs none of them."""
        if text := self._sql(session):
            read_only.check(session, text)

    def _sql(self, session: Session) -> str | None:
        return self.statement(session) if self.format in TABULAR else self._urls_query()

    def products(self, session: Session) -> list[str]:
        """The products of the index stage that it reads, which should catch up first."""
        text = self._sql(session)
        read = products_read(session, text) if text else []
        return [*read, "content"] if self.format == "markdown" else read

    def _urls_query(self) -> str | None:
        if self._where is None:
            return None
        return conditions.urls_query("contents" if self.format == "markdown" else "urls", self._where)

    def run(
        self, session: Session, config: Config, unpacker: Unpacker, progress: Callable[[int], None] | None
    ) -> Exported:
        """Writes the export, calling `progress` now and then with the count so far."""
        done = Exported(self.format, self.path)

        def counting(items: Iterable[T]) -> Iterator[T]:
            due = 0.0
            for item in items:
                done.count += 1
                if progress and monotonic() >= due:
                    progress(done.count)
                    due = monotonic() + 0.25
                yield item

        def responses(wanted: conditions.Wanted) -> Iterator[stored_responses.StoredResponse]:
            return counting(
                session_cookies.hide_in_responses(stored_responses.responses(session, unpacker, wanted), book)
            )

        book = rules.rulebook(session, config, True)
        try:
            if self.format == "markdown":
                from ampelopsis.export import markdown

                with conditions.selection(session, self._urls_query()) as wanted:
                    pages = page_contents.contents(session, unpacker, book, wanted)
                    done.written, done.removed = markdown.write(Path(self.path), counting(_readable(pages, done)))
            elif self.format == "warc":
                from ampelopsis.export import warc

                with (
                    conditions.selection(session, self._urls_query()) as wanted,
                    output_files.output(self.path) as file,
                ):
                    warc.write(file, responses(wanted), self._zipped)
            elif self.format == "wacz":
                from ampelopsis.export import wacz

                with (
                    conditions.selection(session, self._urls_query()) as wanted,
                    output_files.output(self.path) as file,
                ):
                    wacz.write(file, responses(wanted), may_seek=not output_files.is_stream(self.path))
            else:
                columns, rows = _result(session, self.statement(session), as_text=self.format == "csv")
                rows = session_cookies.hide_in_rows([column.name for column in columns], rows, book)
                with ExitStack() as stack:
                    file = stack.enter_context(output_files.output(self.path))
                    if self._zipped:
                        file = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 6, file, 0)))
                    TABULAR[self.format](file, columns, counting(rows))
        except BaseException as error:
            session.close()  # It may be in the middle of a result, or hold a cursor.
            if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
                raise AmpelopsisError(f"Cannot write {error.filename or self.path}: {error.strerror}.") from error
            raise
        return done


def products_read(session: Session, statement: str) -> list[str]:
    """The products of the index stage that a query reads."""
    return [name for name, spec in PRODUCTS.items() if read_only.leads_to(session, statement, spec.views)]


def _readable(pages: Iterable[PageContent], done: Exported) -> Iterator[PageContent]:
    """Passes on the pages that have Markdown, and tells of the others."""
    for page in pages:
        if page.markdown is not None:
            yield page
            continue
        done.unreadable += 1
        if done.unreadable <= MAX_WARNINGS:
            log.warning("%s has no Markdown, and is left out: %s", page.url, page.problem)
    if done.unreadable > MAX_WARNINGS:
        log.warning("So are %s more. The view contents has the problem of each.", done.unreadable - MAX_WARNINGS)


def _result(session: Session, statement: str, as_text: bool) -> tuple[list[query.Column], Iterator[Row]]:
    stream = read_only.stream(session, statement, as_text)
    return cast(list[query.Column], next(stream)), cast(Iterator[Row], stream)
