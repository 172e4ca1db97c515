"""The command that serves the crawl to an agent."""

import sys

import click

from ampelopsis.cli.options import with_crawl
from ampelopsis.cli.output.terminal import note
from ampelopsis.config import extras
from ampelopsis.crawl import Crawl


@click.command()
@with_crawl
def mcp(crawl: Crawl) -> None:
    """Let an agent search and read the crawl, by MCP.

    A client of the Model Context Protocol starts this command, and talks to it over standard input and output.
    It may do so in any folder, so name the crawl:

    \b
      ampelopsis mcp --set data_dir=/srv/docs/ampelopsis-data
      ampelopsis mcp --config /srv/docs/ampelopsis.ini
    """
    extras.require("mcp.server.mcpserver", "mcp")
    from ampelopsis.contrib.mcp import server

    crawl.connect()
    if sys.stdin.isatty():
        note("Waiting for an MCP client on standard input. Ctrl-D stops. For how to add it to one, see: mcp --help")
    server.serve(crawl)
