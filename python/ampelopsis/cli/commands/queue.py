"""The commands pause, resume, retry and purge. Running workers follow them."""

import sys
from collections.abc import Sequence

import click

from ampelopsis.cli.options import again, with_crawl
from ampelopsis.cli.output.terminal import note, say
from ampelopsis.crawl import Crawl
from ampelopsis.errors import UsageError
from ampelopsis.text.figures import counted

_hosts = click.argument("hosts", nargs=-1, metavar="[HOST]...")
_host_option = click.option("--host", "hosts", multiple=True, metavar="HOST", help="Only on this host.")


def _suggest_crawling(crawl: Crawl) -> None:
    status = crawl.status()
    if status.queued and not status.downloaders:
        note(f"No downloader is running. To fetch what is queued: {again('crawl')}")


@click.command()
@_hosts
@with_crawl
def pause(crawl: Crawl, hosts: Sequence[str]) -> None:
    """Stop requests to some hosts, or to all."""
    crawl.pause(*hosts)
    say(f"Paused {', '.join(hosts) or 'every host'}.")


@click.command()
@_hosts
@with_crawl
def resume(crawl: Crawl, hosts: Sequence[str]) -> None:
    """Undo pause."""
    crawl.resume(*hosts)
    say(f"Resumed {', '.join(hosts) or 'every host'}.")
    _suggest_crawling(crawl)


@click.command()
@click.argument("named", nargs=-1, metavar="[HOST]...")
@_host_option
@click.option("--reason", "reasons", multiple=True, metavar="NAME", help="Only with this reason, such as timeout.")
@click.option(
    "--status",
    "statuses",
    multiple=True,
    type=click.IntRange(100, 999),
    metavar="CODE",
    help="Only with this HTTP status.",
)
@with_crawl
def retry(
    crawl: Crawl, named: Sequence[str], hosts: Sequence[str], reasons: Sequence[str], statuses: Sequence[int]
) -> None:
    """Queue failed URLs again.

    \b
      ampelopsis retry
      ampelopsis retry --host example.org --status 503
    """
    queued = crawl.retry(hosts=[*named, *hosts], reasons=reasons, statuses=statuses)
    say(f"Queued {counted(queued, 'URL')} again.")
    _suggest_crawling(crawl)


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@_host_option
@click.option("--pattern", metavar="REGEX", help="Only URLs in which this is found, ignoring case.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@with_crawl
def purge(crawl: Crawl, urls: Sequence[str], hosts: Sequence[str], pattern: str | None, yes: bool) -> int:
    """Delete URLs, and all that is stored of them.

    A whole host also leaves the crawl's scope. Any other purged URL comes back if a page that is
    parsed later links to it; url_blacklist_rx keeps it out.
    """
    if bare := [url for url in urls if "/" not in url]:
        raise UsageError(f"For all of {bare[0]}, use --host {bare[0]}; for its front page alone, write {bare[0]}/.")
    number = crawl.purge(*urls, hosts=hosts, pattern=pattern, dry_run=True)
    say(f"{counted(number, 'URL matches', 'URLs match')}.")
    if number and not yes:
        if not sys.stdin.isatty():
            raise UsageError("Nothing was deleted. To go ahead, add --yes.")
        print("Delete them, with every stored version? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            note("Nothing was deleted.")
            return 1
    if number:
        say(f"Purged {counted(crawl.purge(*urls, hosts=hosts, pattern=pattern), 'URL')}.")
    return 0
