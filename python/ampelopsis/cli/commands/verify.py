"""The command verify."""

import click

from ampelopsis.cli.options import with_crawl
from ampelopsis.cli.output import terminal
from ampelopsis.cli.output.terminal import say
from ampelopsis.crawl import Crawl
from ampelopsis.text.figures import counted


@click.command()
@with_crawl
def verify(crawl: Crawl) -> int:
    """Check the stored bodies, and that no URL is stranded."""
    found = crawl.verify(lambda bodies: terminal.live(f"{counted(bodies, 'body', 'bodies')} checked"))
    terminal.live("")
    for problem in found.problems:
        say(f"{problem.times:,} × {problem.what}")
        for example in problem.examples:
            say(f"  {example}")
    verdict = "the crawl is damaged" if found.problems else "all match their hashes, and no URL is stranded"
    say(f"Checked {counted(found.bodies, 'body', 'bodies')}: {verdict}.")
    if found.problems:
        say("Restore a backup, with any body_store. Or purge those URLs, history and all, and seed them again.")
    return int(bool(found.problems))
