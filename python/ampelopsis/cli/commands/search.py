"""The command search."""

from collections.abc import Sequence

import click

from ampelopsis.cli.options import json_option, with_crawl
from ampelopsis.cli.output import tables, terminal
from ampelopsis.cli.output.terminal import note, say
from ampelopsis.crawl import Crawl
from ampelopsis.text.figures import counted


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--limit", "-n", default=10, show_default=True, type=click.IntRange(1, 10**6), help="How many pages to list."
)
@json_option
@with_crawl
def search(crawl: Crawl, words: Sequence[str], limit: int, as_json: bool) -> None:
    """Find pages by their words.

    \b
      ampelopsis search window functions
      ampelopsis search '"exact phrase" -unwanted'
    """
    meter = terminal.Meter()
    hits = crawl.search(" ".join(words), limit, lambda done: meter.show(f"Building the index: {counted(done, 'page')}"))
    terminal.live("")
    if as_json:
        print(tables.to_json(hits))
        return
    for number, hit in enumerate(hits, 1):
        say(f"{number:2}. {hit['title'] or '(no title)'}\n    {hit['url']}\n    {hit['snippet']}\n")
    if not hits:
        note("No page has those words.")
