"""The command rank."""

import sys

import click

from ampelopsis.cli.options import with_crawl
from ampelopsis.cli.output import tables, terminal
from ampelopsis.cli.output.terminal import say
from ampelopsis.crawl import Crawl
from ampelopsis.db import graph
from ampelopsis.db.query import Column
from ampelopsis.text.figures import counted


@click.command()
@click.option("--top", default=10, show_default=True, type=click.IntRange(0), help="How many pages to list.")
@with_crawl
def rank(crawl: Crawl, top: int) -> None:
    """Work out PageRank and click depth, into the view pages.

    With paydirt_rx, also how many links lead from each page to one that it matches.
    """
    ranking = crawl.rank(terminal.Meter().show)
    terminal.live("")
    say(f"Ranked {counted(ranking.pages, 'page')} over {counted(ranking.links, 'link')}.\n")
    _list(crawl, top, paydirt=False)
    if ranking.wanted is not None:
        say(f"\n{counted(ranking.wanted, 'page matches', 'pages match')} paydirt_rx. These lead to them:\n")
        _list(crawl, top, paydirt=True)


def _list(crawl: Crawl, top: int, paydirt: bool) -> None:
    columns = [
        Column("rank", True),
        Column("paydirt_distance" if paydirt else "click_depth", True),
        Column("url", False),
    ]
    rows = [
        (f"{score:.6f}", None if (steps := distance if paydirt else depth) is None else str(steps), url)
        for url, score, depth, distance in graph.best_ranked(crawl.connect(), top, paydirt)
    ]
    tables.table(columns, rows, cut=sys.stdout.isatty())
