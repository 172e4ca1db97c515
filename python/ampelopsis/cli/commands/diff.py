"""The command diff."""

import click

from ampelopsis.cli.options import with_crawl
from ampelopsis.cli.output.terminal import note, say
from ampelopsis.crawl import Crawl


@click.command()
@click.argument("url")
@click.option("--since", metavar="TIME", help="From the version of that time, not only the last change.")
@with_crawl
def diff(crawl: Crawl, url: str, since: str | None) -> None:
    """Show how a page's text, links and items last changed."""
    lines = crawl.diff(url, since)
    for line in lines:
        say(line)
    if not lines:
        note("The stored versions do not differ in title, description, text, links or items.")
