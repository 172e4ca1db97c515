"""The command dump."""

import sys

import click

from ampelopsis.cli.options import with_crawl
from ampelopsis.cli.output.terminal import say
from ampelopsis.crawl import Crawl


@click.command()
@click.argument("url")
@click.option("-H", "--headers", is_flag=True, help="Print the status line and headers before the body.")
@click.option("--at", metavar="TIME", help="The version of that time, such as 2030-12-31 or '2 days ago'.")
@with_crawl
def dump(crawl: Crawl, url: str, headers: bool, at: str | None) -> None:
    """Print the stored body of a URL, byte for byte."""
    head, body = crawl.dump(url, at)
    data = head + body if headers else body
    if sys.stdout.isatty():
        say(data.decode(errors="replace").replace("\r\n", "\n"))
    else:
        sys.stdout.buffer.write(data)
