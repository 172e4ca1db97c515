"""The command reparse."""

import click

from ampelopsis.cli.options import again, with_crawl
from ampelopsis.cli.output import summary, terminal
from ampelopsis.cli.output.terminal import say
from ampelopsis.crawl import Crawl
from ampelopsis.text.figures import counted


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
