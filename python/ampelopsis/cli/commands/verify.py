"""The command verify."""

import click

from ampelopsis.cli.options import again, with_crawl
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
    if found.lost.current:
        first = "" if found.marked else "run verify as the crawl's owner, and then "
        lost = counted(found.lost.current, "lost body", "lost bodies")
        say(f"To fetch {lost} again, {first}run: {again('recrawl')}")
    if found.lost.earlier:
        say(f"No fetch can bring back {counted(found.lost.earlier, 'body', 'bodies')} that the site has since changed.")
    if found.lost.earlier or (found.problems and not found.lost.current):
        say("Restore a backup, with any body_store. Or purge those URLs, history and all, and seed them again.")
    return int(bool(found.problems))
