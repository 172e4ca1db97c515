"""The command import."""

from collections.abc import Sequence

import click

from ampelopsis.cli.options import again, with_crawl
from ampelopsis.cli.output import terminal
from ampelopsis.cli.output.progress import RateMeter
from ampelopsis.cli.output.terminal import note, say
from ampelopsis.crawl import Crawl
from ampelopsis.text.figures import counted


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="FILE...")
@with_crawl
def import_command(crawl: Crawl, paths: Sequence[str]) -> int:
    """Read WARC, ARC or WACZ files into the crawl, with no request."""
    meter = RateMeter("response", "read")
    done = crawl.import_warc(
        *paths, progress=meter.count, parsing=lambda now: meter.show(f"{counted(now.unparsed, 'page')} left to parse")
    )
    terminal.live("")
    status = crawl.status()
    say(f"Imported {counted(done.stored, 'response')}. The crawl has {counted(status.pages, 'page')}.")
    for number, what in (
        (done.refused, "without the body, which is over max_body_size"),
        (done.mended, "read in spite of a wrong length"),
        (done.known, "already in the crawl"),
        (done.older, "left out as older than the crawl's last response for the URL; import into a new crawl to keep"),
        (done.unresolved, "left out as revisits of a body that the crawl lacks; import its file too"),
        (done.filtered, "left out by url_blacklist_rx or max_url_len"),
        (done.not_get, "left out as answers to POST or another method than GET; db backup keeps a crawl's POSTs"),
    ):
        if number:
            say(f"  {number:,} {what}")
    if status.queued:
        note(f"The queue holds {counted(status.queued, 'URL')}. To go on from there, run: {again('crawl')}")
    for problem in done.problems:
        note(f"Error: {problem}")
    return int(bool(done.problems))
