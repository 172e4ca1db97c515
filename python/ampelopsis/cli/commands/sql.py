"""The command sql."""

import re
import signal
import subprocess
import sys

import click

from ampelopsis.audit import checks
from ampelopsis.cli.options import again, with_crawl
from ampelopsis.cli.output import tables
from ampelopsis.cli.output.terminal import note, say
from ampelopsis.config.products import PRODUCTS
from ampelopsis.crawl import Crawl
from ampelopsis.db import audit, binaries, indexing, query
from ampelopsis.db.files import examples
from ampelopsis.errors import UsageError
from ampelopsis.text.figures import counted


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

    The views are urls, pages, links, broken_links, fetches, hosts, items, item_history, changes,
    contents, passages, findings, duplicates, parameters, inbox and workers.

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
    # A word is enough to go by, since all that follows from it is a notice.
    words = set(re.findall(r"\w+", statement.lower()))
    read = [name for name, spec in PRODUCTS.items() if words.intersection(spec.views)]
    if "facts" in read and not checks.are_current(crawl.connect(), crawl.config.local):
        said = "This crawl has not been audited."
        if state := audit.state(crawl.connect()):
            change = "A check of yours is new or edited" if state.is_current else "The crawl has moved"
            said = f"{change} since the checks ran."
        note(f"{said} To check it: {again('audit')}")
    elif read and (behind := indexing.backlog(crawl.connect(), read)):
        note(f"The index is {counted(behind, 'page')} behind. To bring it up to date: {again('index')}")
    return 0
