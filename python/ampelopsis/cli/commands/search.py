"""The command search."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click

from ampelopsis.analysis.search import MODES
from ampelopsis.cli.options import json_option, with_crawl
from ampelopsis.cli.output import tables, terminal
from ampelopsis.cli.output.terminal import note, say
from ampelopsis.crawl import Crawl
from ampelopsis.errors import NotIndexedError
from ampelopsis.text.figures import counted


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--limit", "-n", default=10, show_default=True, type=click.IntRange(1, 10**6), help="How many pages to list."
)
@click.option(
    "--mode",
    type=click.Choice(list(MODES)),
    help="Pages with all of the words, the best with any, the nearest in meaning, or a hybrid of those two. "
    "Without it: all, and then any if that finds nothing.",
)
@click.option("--under", metavar="URL", help="Only this URL and the pages below it.")
@json_option
@with_crawl
def search(crawl: Crawl, words: Sequence[str], limit: int, mode: str | None, under: str | None, as_json: bool) -> None:
    """Find pages by their words, or by meaning.

    \b
      ampelopsis search window functions
      ampelopsis search '"exact phrase" -unwanted'
      ampelopsis search --mode hybrid how do I undo a commit
    """
    meter = terminal.Meter()

    def show(done: int) -> None:
        meter.show(f"Building the index: {counted(done, 'page')}")

    def find(mode: str) -> list[dict[str, Any]]:
        found = crawl.search(" ".join(words), limit, show, mode=mode, under=under)
        terminal.live("")
        return found

    hits = find(mode or "all")
    if not (hits or mode or as_json):
        with suppress(NotIndexedError):
            if hits := find("any"):
                note("No page matches all of that. These have some of the words (--mode any).")
    if as_json:
        print(tables.to_json(hits))
        return
    for number, hit in enumerate(hits, 1):
        say(f"{number:2}. {hit['title'] or '(no title)'}\n    {hit['link']}\n    {hit['snippet']}\n")
    if not hits:
        note(f"No page{f' under {under}' * bool(under)} has those words. Very common ones, such as 'the', are ignored.")
