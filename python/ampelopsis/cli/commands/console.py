"""The command that serves the web console."""

import os
import secrets

import click

from ampelopsis.cli.options import load_config, settings_options
from ampelopsis.cli.output.terminal import note, say
from ampelopsis.errors import UsageError

TOKEN_VARIABLE = "AMPELOPSIS_CONSOLE_TOKEN"


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8642, metavar="N", help="8642; 0 takes a free one.")
@click.option("--bind", default="127.0.0.1", metavar="ADDRESS", help="Any but a loopback address needs --token.")
@click.option("--token", is_flag=True, help=f"Ask visitors for a token: {TOKEN_VARIABLE}, or else a new one.")
@settings_options
def console(port: int, bind: str, token: bool) -> None:
    """Watch, steer and explore the crawl in a browser."""
    from ampelopsis.console import server

    config, chosen = load_config(), os.environ.get(TOKEN_VARIABLE)
    if token and chosen and len(chosen) < 16:
        raise UsageError(f"{TOKEN_VARIABLE} is easy to guess. Give it 16 characters or more, or unset it.")
    secret = (chosen or secrets.token_urlsafe(24)) if token else None

    def announce(url: str) -> None:
        say(f"{url}?token={secret}" if secret and not chosen else url)
        note("The console is at that address. Ctrl-C stops it, and any crawl that it started.")

    server.serve(config, bind, port, secret, announce)
