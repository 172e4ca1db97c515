"""export and import, and -o for the commands that crawl."""

import functools
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from time import monotonic
from typing import Any

import click

from ampelopsis.cli import tables, terminal
from ampelopsis.cli.options import again, with_crawl
from ampelopsis.cli.terminal import note, say
from ampelopsis.crawl import Crawl
from ampelopsis.db import query
from ampelopsis.errors import UsageError
from ampelopsis.export.exporter import FORMATS, Export
from ampelopsis.export.output_files import STDOUT
from ampelopsis.text import figures
from ampelopsis.text.figures import counted

_UNITS = {"markdown": "page", "warc": "response"}

_format = click.option(
    "--format", "form", type=click.Choice(FORMATS, case_sensitive=False), help="By default, what PATH's suffix says."
)


class _Meter(terminal.Meter):
    def __init__(self, noun: str, verb: str) -> None:
        super().__init__()
        self._noun, self._verb = noun, verb
        self._start = monotonic()

    def count(self, number: int) -> None:
        rate = figures.rate(number / max(monotonic() - self._start, 0.25))
        self.show(f"{counted(number, self._noun)} {self._verb}, {rate} a second")


def _job(path: str, form: str | None, view: str | None = None, statement: str | None = None) -> Export:
    job = Export(path, form, view, statement)
    if job.path == STDOUT and job.format not in ("csv", "jsonl") and sys.stdout.isatty():
        raise UsageError(f"{job.format} is not for a terminal. Give -o a file, or redirect the output.")
    return job


def run_export(crawl: Crawl, job: Export) -> None:
    """With progress, and a line about what was written."""
    if job.path == STDOUT and sys.stdout.isatty():
        session = crawl.connect()
        tables.WRITERS[job.format](query.stream(session, job.statement(session), as_text=job.format == "csv"))
        return
    unit = _UNITS.get(job.format, "row")
    done = crawl.export(job, progress=_Meter(unit, "exported").count)
    files = f": {counted(done.written, 'file')} written, {done.removed:,} removed" if job.format == "markdown" else ""
    note(f"Exported {counted(done.count, unit)} to {'standard output' if done.path == STDOUT else done.path}{files}.")


def then_export(function: Callable[..., int | None]) -> Callable[..., int | None]:
    """Gives a command -o PATH and --format, which are checked before it runs. It goes below `with_crawl`."""

    @click.option("-o", "--output", metavar="PATH", help="Export the pages at the end, as export does.")
    @_format
    @functools.wraps(function)
    def command(crawl: Crawl, output: str | None, form: str | None, **arguments: Any) -> int | None:
        if output is None:
            if form:
                raise UsageError("--format is for -o PATH. Give both.")
            return function(crawl, **arguments)
        job = _job(output, form)
        with redirect_stdout(sys.stderr if job.path == STDOUT else sys.stdout):
            status = function(crawl, **arguments)
        # A crawl that got nothing must not replace an earlier export with an empty one.
        if status and not crawl.status().pages:
            note(f"There are no pages, so nothing is exported to {job.path}.")
        else:
            run_export(crawl, job)
        return status

    return command


@click.command()
@click.argument("view", required=False)
@click.option("-o", "--output", required=True, metavar="PATH", help="A file, a folder for Markdown, or - for stdout.")
@_format
@click.option("--query", "statement", metavar="SQL", help="Export this query's rows, in place of a view's.")
@with_crawl
def export(crawl: Crawl, view: str | None, output: str, form: str | None, statement: str | None) -> None:
    """Write JSON Lines, CSV, Parquet, Markdown or WARC.

    \b
      ampelopsis export -o pages.jsonl
      ampelopsis export -o broken.csv broken_links
      ampelopsis export -o titles.parquet --query "select url, title from pages"
      ampelopsis export -o corpus/
      ampelopsis export -o site.warc.gz
    """
    run_export(crawl, _job(output, form, view, statement))


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="FILE.warc[.gz]...")
@with_crawl
def import_command(crawl: Crawl, paths: Sequence[str]) -> int:
    """Read WARC files into the crawl, with no request."""
    meter = _Meter("response", "read")
    done = crawl.import_warc(
        *paths, progress=meter.count, parsing=lambda now: meter.show(f"{counted(now.unparsed, 'page')} left to parse")
    )
    terminal.live("")
    status = crawl.status()
    say(f"Imported {counted(done.stored, 'response')}. The crawl has {counted(status.pages, 'page')}.")
    for number, what in (
        (done.refused, "without the body, which is over max_body_size"),
        (done.known, "already in the crawl"),
        (done.older, "left out as older than the crawl's last response for the URL; import into a new crawl to keep"),
        (done.unresolved, "left out as revisits of a body that the crawl lacks; import its file too"),
        (done.filtered, "left out by url_blacklist_rx or max_url_len"),
    ):
        if number:
            say(f"  {number:,} {what}")
    if status.queued:
        note(f"The queue holds {counted(status.queued, 'URL')}. To go on from there, run: {again('crawl')}")
    for problem in done.problems:
        note(f"Error: {problem}")
    return int(bool(done.problems))
