"""The command sql."""

import signal
import subprocess
import sys

import click

from ampelopsis.cli.options import again, with_crawl
from ampelopsis.cli.output import tables
from ampelopsis.cli.output.terminal import note, say
from ampelopsis.control import staleness
from ampelopsis.crawl import Crawl
from ampelopsis.db import binaries, query
from ampelopsis.db.files import examples
from ampelopsis.errors import UsageError


def _list_examples() -> None:
    width = max(map(len, examples()))
    for name, text in examples().items():
        say(f"{name:{width}}  {text.splitlines()[0].removeprefix('-- ')}")


@click.command()
@click.argument("statement", required=False, metavar="[QUERY]")
@click.option("--format", "form", type=click.Choice(list(tables.WRITERS), case_sensitive=False), default="table")
@click.option("--example", is_flag=False, flag_value="", metavar="[NAME]", help="Run an example query, or list them.")
@with_crawl
def sql(crawl: Crawl, statement: str | None, form: str, example: str | None) -> int:
    """Run a query; with none, open psql.

    The views are urls, pages, links, broken_links, fetches, hosts, items, items_NAME, item_changes,
    item_history, changes, contents, passages, findings, alerts, duplicates and more.

    \b
      ampelopsis sql "select url, title from pages limit 10"
      ampelopsis sql --format csv "select * from broken_links" > broken.csv
      ampelopsis sql --example slowest
    """
    if example is not None:
        if statement is not None:
            raise UsageError("Give a query or --example, not both.")
        if (statement := examples().get(example.lower().replace("-", "_").removesuffix(".sql"))) is None:
            _list_examples()
            if example:
                raise UsageError(f"There is no example {example!r}. Choose one of those above.")
            return 0
    session = crawl.connect()
    if statement is None and sys.stdin.isatty():
        query.refresh_statistics(session)
        signal.signal(signal.SIGINT, lambda *_: None)  # It is psql's to handle.
        return subprocess.call([binaries.psql(), crawl.database.url()], env=crawl.database.environment())
    statement = sys.stdin.read().removeprefix("\ufeff") if statement is None else statement
    tables.WRITERS[form](query.stream(session, statement, as_text=form in ("table", "csv")))
    if notice := staleness.notice(crawl.connect(), crawl.config, statement, again):
        note(notice)
    return 0
