"""The command compact."""

import click

from ampelopsis.cli.options import with_crawl
from ampelopsis.cli.output import terminal
from ampelopsis.cli.output.terminal import say
from ampelopsis.crawl import Crawl
from ampelopsis.text.figures import counted, size


@click.command()
@with_crawl
def compact(crawl: Crawl) -> None:
    """Recompress the stored bodies harder. It is safe to kill."""
    done = crawl.compact(lambda bodies: terminal.live(f"{counted(bodies, 'body', 'bodies')} recompressed"))
    terminal.live("")
    say(
        f"Recompressed {counted(done.recompressed, 'body', 'bodies')}, and dropped {done.dropped:,} that nothing names."
    )
    if done.moved:
        say(f"Moved {counted(done.moved, 'body', 'bodies')} to {crawl.rules().root.body_store or 'the database'}.")
    say(f"With their dictionaries they take {size(done.bytes_after)}, from {size(done.bytes_before)}.")
