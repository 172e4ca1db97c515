"""The command seed."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from ampelopsis.cli.options import overrides, with_crawl
from ampelopsis.cli.output import terminal
from ampelopsis.cli.seed_input import SeedInput, from_option, seed_arguments, url_options
from ampelopsis.crawl import Crawl
from ampelopsis.errors import UsageError
from ampelopsis.text.figures import counted


@click.command()
@seed_arguments
@from_option
@url_options
@with_crawl
def seed(crawl: Crawl, urls: Sequence[str], files: Sequence[str], **options: Any) -> int:
    """Add host names or URLs, and fetch nothing.

    With no seeds it reads standard input or, given --set, only changes the crawl's rules.
    """
    if not urls and not files:
        if overrides() and not _is_piped():
            crawl.apply_rules()
            return 0
        if sys.stdin.isatty():
            raise UsageError("Give seeds as arguments, in a file with --from, or on standard input.")
        files = ["-"]
    given = SeedInput(urls, files)
    added = given.add_to(crawl, options)
    known = f"; {given.good - added:,} already known" if added < given.good else ""
    bad = f"; {given.bad:,} bad" if given.bad else ""
    terminal.say(f"Added {counted(added, 'seed')}{known}{bad}.")
    return 2 if given.bad else 0


def _is_piped() -> bool:
    return not sys.stdin.isatty() and bool(sys.stdin.buffer.peek(1))  # type: ignore[union-attr]
