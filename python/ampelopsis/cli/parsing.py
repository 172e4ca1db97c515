"""Commands that turn stored pages into data, with no request."""

import sys
from collections.abc import Sequence

import click

from ampelopsis.analysis.extraction import Trial
from ampelopsis.cli import summary, tables, terminal
from ampelopsis.cli.options import again, with_crawl
from ampelopsis.cli.terminal import note, say
from ampelopsis.crawl import Crawl
from ampelopsis.db import graph
from ampelopsis.db.query import Column
from ampelopsis.text.figures import counted


def show_trial(trial: Trial) -> int:
    """Results go to standard output as JSON Lines, and the counts to standard error."""
    for extractor, data in trial.items:
        print(tables.to_json({"extractor": extractor, "data": data}))
    for link in trial.links:
        print(tables.to_json({"link": link.url, "anchor": link.anchor, "kind": link.kind}))
    records, links = counted(len(trial.items), "record"), counted(len(trial.links), "link")
    note(f"{trial.url} gives {records} and {links}. Nothing was stored.")
    if trial.error:
        note(f"Error: {trial.error}")
    return int(bool(trial.error))


@click.command()
@click.option("--history", is_flag=True, help="Every stored version, not only the current one.")
@click.option("--strict", is_flag=True, help="Exit 1 if an extractor or a field matches nowhere, or the parser fails.")
@with_crawl
def reparse(crawl: Crawl, history: bool, strict: bool) -> int:
    """Run today's parser and extractors over the stored pages.

    It makes no request. URLs that the rules now admit are queued.
    """
    parsed = crawl.reparse(history=history, progress=lambda status: terminal.live(f"{status.unparsed:,} to parse"))
    terminal.live("")
    say(f"Parsed {counted(parsed, 'stored version' if history else 'page')} again.")
    flawed = summary.report_extraction(crawl)
    if queued := crawl.status().queued:
        say(f"{counted(queued, 'URL is', 'URLs are')} queued. To fetch them: {again('crawl')}")
    return int(strict and flawed)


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


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--limit", "-n", default=10, show_default=True, type=click.IntRange(1, 10**6), help="How many pages to list."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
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
