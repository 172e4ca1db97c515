"""The command sql."""

import signal
import subprocess
import sys

import click

from ampelopsis.cli.options import with_crawl
from ampelopsis.cli.output import tables
from ampelopsis.crawl import Crawl
from ampelopsis.db import binaries, query


@click.command()
@click.argument("statement", required=False, metavar="[QUERY]")
@click.option("--format", "form", type=click.Choice(list(tables.WRITERS), case_sensitive=False), default="table")
@with_crawl
def sql(crawl: Crawl, statement: str | None, form: str) -> int:
    """Run a query; with none, open psql.

    The views are urls, pages, links, broken_links, fetches, hosts, items, item_history, changes,
    duplicates, parameters, inbox and workers.

    \b
      ampelopsis sql "select url, title from pages limit 10"
      ampelopsis sql --format csv "select * from broken_links" > broken.csv
    """
    session = crawl.connect()
    if statement is None and sys.stdin.isatty():
        query.refresh_statistics(session)
        signal.signal(signal.SIGINT, lambda *_: None)  # It is psql's to handle.
        return subprocess.call([binaries.psql(), crawl.database.url()], env=crawl.database.environment())
    statement = sys.stdin.read().removeprefix("\ufeff") if statement is None else statement
    tables.WRITERS[form](query.stream(session, statement, as_text=form in ("table", "csv")))
    return 0
