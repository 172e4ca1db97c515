"""The command export, and -o for the commands that crawl."""

import functools
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import click

from ampelopsis.cli.options import is_temporary, with_crawl
from ampelopsis.cli.output import tables
from ampelopsis.cli.output.progress import RateMeter
from ampelopsis.cli.output.terminal import Meter, live, note
from ampelopsis.control import auditing
from ampelopsis.crawl import Crawl
from ampelopsis.db import read_only
from ampelopsis.errors import AmpelopsisError, UsageError
from ampelopsis.export.exporter import FORMATS, Export
from ampelopsis.export.output_files import STDOUT
from ampelopsis.text.figures import counted

_UNITS = {"markdown": "page", "warc": "response", "wacz": "response"}
_format = click.option(
    "--format", "form", type=click.Choice(FORMATS, case_sensitive=False), help="By default, what PATH's suffix says."
)
_query = click.option("--query", "statement", metavar="SQL", help="Export this query's rows, in place of a view's.")
_where = click.option("--where", metavar="SQL", help="Export only what meets this condition.")


def _job(
    path: str, form: str | None = None, view: str | None = None, statement: str | None = None, where: str | None = None
) -> Export:
    job = Export(path, form, view, statement, where)
    if job.path == STDOUT and job.format not in ("csv", "jsonl") and sys.stdout.isatty():
        raise UsageError(f"{job.format} is not for a terminal. Give -o a file, or redirect the output.")
    return job


def run_export(crawl: Crawl, job: Export) -> None:
    """Runs an export, shows its progress, and says what was written."""
    meter = Meter()

    def catching_up(left: int) -> None:
        meter.show(f"{counted(left, 'page')} left to index")

    if job.path == STDOUT and sys.stdout.isatty():
        if products := job.products(crawl.connect()):
            auditing.catch_up(crawl.connect, crawl.config, products, catching_up)
            live("")
        session = crawl.connect()
        tables.WRITERS[job.format](read_only.stream(session, job.statement(session), as_text=job.format == "csv"))
        return
    unit = _UNITS.get(job.format, "row")
    done = crawl.export(job, progress=RateMeter(unit, "exported").count, catching_up=catching_up)
    files = f": {counted(done.written, 'file')} written, {done.removed:,} removed" if job.format == "markdown" else ""
    note(f"Exported {counted(done.count, unit)} to {'standard output' if done.path == STDOUT else done.path}{files}.")
    if done.unreadable and not done.count:
        raise AmpelopsisError("No page has Markdown, so the export is empty. The view contents says why.")


def then_export(function: Callable[..., int | None]) -> Callable[..., int | None]:
    """Gives a command -o PATH and what steers it, which are checked before it runs. It goes below `with_crawl`."""

    @click.option("-o", "--output", metavar="PATH", help="Export the pages at the end, as export does.")
    @_format
    @click.option("--view", metavar="NAME", help="Export this view, such as items or passages, in place of pages.")
    @_query
    @_where
    @functools.wraps(function)
    def command(crawl: Crawl, output: str | None, **arguments: Any) -> int | None:
        flags = {"form": "--format", "view": "--view", "statement": "--query", "where": "--where"}
        given = {name: value for name in flags if (value := arguments.pop(name)) is not None}
        if output is None:
            if given:
                raise UsageError(f"{flags[next(iter(given))]} is for -o PATH. Give both.")
            return function(crawl, **arguments)
        job = _job(output, **given)
        if is_temporary():  # A mistake that showed only at the end would cost the whole crawl.
            crawl.apply_rules()
            job.check(crawl.connect())
        try:
            with redirect_stdout(sys.stderr if job.path == STDOUT else sys.stdout):
                status = function(crawl, **arguments)
        except KeyboardInterrupt:
            note(f"Nothing was exported. For that, the next run needs -o {job.path} too.")
            raise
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
@_query
@_where
@with_crawl
def export(
    crawl: Crawl, view: str | None, output: str, form: str | None, statement: str | None, where: str | None
) -> None:
    """Write JSON Lines, CSV, Excel, Parquet, Markdown, WARC or WACZ.

    \b
      ampelopsis export -o pages.jsonl
      ampelopsis export -o broken.csv broken_links
      ampelopsis export -o titles.parquet --query "select url, title from pages"
      ampelopsis export -o corpus/ --where "words > 50"
      ampelopsis export -o site.warc.gz
      ampelopsis export -o site.wacz
    """
    run_export(crawl, _job(output, form, view, statement, where))
