"""crawl, and its stages as commands of their own."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import click

from ampelopsis.cli import parsing, summary, terminal
from ampelopsis.cli.exporting import then_export
from ampelopsis.cli.options import F, again, overrides, with_crawl
from ampelopsis.cli.progress import Progress
from ampelopsis.cli.terminal import note
from ampelopsis.crawl import Crawl
from ampelopsis.db import history
from ampelopsis.errors import UsageError
from ampelopsis.model import Status
from ampelopsis.text import decoding
from ampelopsis.text.figures import counted
from ampelopsis.web import seeds
from ampelopsis.web.seeds import BadSeed, Seed
from ampelopsis.web.urls import host_of

_seeds = click.argument("urls", nargs=-1, metavar="[SEED]...")
_files = click.option(
    "--from", "files", multiple=True, metavar="FILE", help="Read seeds from a list, CSV or TSV; - is standard input."
)
_strict = click.option(
    "--strict", is_flag=True, help="Exit 1 if a host wholly fails, a seed is bad, or an extractor or your parser fails."
)
_follow = click.option("--follow", is_flag=True, help="Stay when the work runs out, and wait for more.")
_single_action = click.option("--single-action", is_flag=True, help="Do what is ready, and exit.")


def _json(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    try:
        return text and json.loads(text)
    except ValueError:
        raise click.BadParameter('it must be JSON, such as {"sku": 7}') from None


def _url_options(function: F) -> F:
    for option in (
        click.option("--parser", metavar="NAME", help="Read the seeds with this function of your parser's file."),
        click.option("--meta", metavar="JSON", callback=_json, help="Data that travels with the seeds."),
        click.option("--max-fetches", type=int, metavar="N", help="Fetch them again, unless they have been N times."),
        click.option("--refresh", is_flag=True, help="Fetch them again regardless."),
        click.option("--expires", metavar="AGE", help="Fetch them again if our copy is older, such as 7d."),
        click.option("--deadline", metavar="TIME", help="Skip them if their turn comes later."),
        click.option("--not-before", metavar="TIME", help="Hold them until then, such as 2h or 23:00."),
        click.option("--now", is_flag=True, help="Fetch them next on their host."),
        click.option("--priority", type=int, metavar="N", help="Higher is fetched first; the default is 0."),
    ):
        function = option(function)
    return function


def _argument(text: str) -> Seed | BadSeed:
    if os.path.isfile(text):
        return BadSeed(f"{text!r} is a file: to read seeds from it put --from before it, and for a site https://")
    return seeds.seed(text)


class _Seeds:
    """The good seeds among arguments and files. Each bad one is reported as it is met."""

    def __init__(self, urls: Sequence[str], files: Sequence[str]) -> None:
        self._sources: list[tuple[str, Iterator[Seed | BadSeed]]] = [("", map(_argument, urls))]
        for name in files:
            content = decoding.decode(sys.stdin.buffer.read()) if name == "-" else decoding.read_text(name)
            if "\0" in content[:1000]:
                raise UsageError(f"{name} is not text. Save it as CSV, or as a list with a seed on each line.")
            self._sources.append((f"{'standard input' if name == '-' else name}, ", seeds.from_text(content)))
        self.good = self.bad = 0
        self.hosts: set[str] = set()

    def _read(self) -> Iterator[Seed]:
        for place, source in self._sources:
            for found in source:
                if isinstance(found, Seed):
                    self.good += 1
                    self.hosts.add(host_of(found.url))
                    yield found
                else:
                    self.bad += 1
                    note(f"Bad seed: {place}{found.problem}.")

    def add_to(self, crawl: Crawl, options: dict[str, Any]) -> int:
        good = self._read()
        if (first := next(good, None)) is None:
            raise UsageError("There is no seed to add. Write one as example.org or https://example.org/docs/.")
        return crawl.seed(chain([first], good), **options)


@click.command("crawl")
@_seeds
@_files
@_follow
@_strict
@_url_options
@with_crawl
@then_export
def crawl_command(
    crawl: Crawl, urls: Sequence[str], files: Sequence[str], follow: bool, strict: bool, **options: Any
) -> int:
    """Crawl from host names or URLs; with none, resume.

    \b
      ampelopsis crawl example.org
      ampelopsis crawl --set match_path=true https://example.org/docs/
      ampelopsis crawl --from seeds.csv --set page_limit=1000
    """
    given = _Seeds(urls, files)
    added = 0
    if urls or files:
        added = given.add_to(crawl, options)
    elif any(options.values()):
        raise UsageError("Those options are for seeds, and none is given. To fetch pages again, use recrawl.")
    else:
        crawl.connect(create=follow)
        crawl.apply_rules()
    before = crawl.status()
    place = crawl.database.place
    if before.complete and not follow:
        summary.nothing_to_do(crawl, before)
        return summary.report_failed_hosts(crawl, before, given.hosts, strict)
    if before.fetched or before.failed:
        verb = f"Adding {counted(added, 'seed')} to" if added else "Resuming"
        note(f"{verb} the crawl in {place}, which has {counted(before.pages, 'page')}.")
    else:
        note(f"Crawling {counted(before.queued, 'seed')} into {place}. Ctrl-C stops; the same command resumes.")

    refetches = before.pages and any(options[name] for name in ("refresh", "expires", "max_fetches"))
    status = _run(
        crawl, before, follow, strict, given.hosts, history.last_cursor(crawl.connect()) if refetches else None
    )
    return status or int(strict and given.bad > 0)


def _run(crawl: Crawl, before: Status, follow: bool, strict: bool, seeded: set[str], cursor: int | None = None) -> int:
    progress = Progress(before)
    try:
        after = crawl.run(follow=follow, progress=progress.show)
    except KeyboardInterrupt:
        note(f"Stopped. Nothing is lost: {'the same command' if cursor is None else again('crawl')} resumes.")
        raise
    terminal.live("")
    flawed = summary.report(crawl, before, after, progress.elapsed, cursor)
    return summary.report_failed_hosts(crawl, after, seeded, strict) or int(strict and flawed)


@click.command()
@click.argument("hosts", nargs=-1, metavar="[HOST]...")
@click.option("--older-than", metavar="AGE", help="Only what was last fetched longer ago, such as 12h or 7d.")
@_strict
@with_crawl
@then_export
def recrawl(crawl: Crawl, hosts: Sequence[str], older_than: str | None, strict: bool) -> int:
    """Fetch known pages again, and record what changed.

    \b
      ampelopsis recrawl
      ampelopsis recrawl --older-than 7d example.org
    """
    cursor = history.last_cursor(crawl.connect())
    crawl.check_code()
    crawl.apply_rules()
    crawl.queue_again(*hosts, older_than=older_than)
    before = crawl.status()
    note(f"Checking {counted(before.queued, 'URL')} of the crawl in {crawl.database.place}.")
    return _run(crawl, before, False, strict, set(), cursor)


@click.command()
@_seeds
@_files
@_url_options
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
    given = _Seeds(urls, files)
    added = given.add_to(crawl, options)
    known = f"; {given.good - added:,} already known" if added < given.good else ""
    bad = f"; {given.bad:,} bad" if given.bad else ""
    terminal.say(f"Added {counted(added, 'seed')}{known}{bad}.")
    return 2 if given.bad else 0


def _is_piped() -> bool:
    return not sys.stdin.isatty() and bool(sys.stdin.buffer.peek(1))  # type: ignore[union-attr]


def _run_stage(crawl: Crawl, stage: str, follow: bool, single_action: bool) -> None:
    if follow and single_action:
        raise UsageError("--follow and --single-action ask for opposite things. Give one.")
    crawl.check_code([stage])
    crawl.apply_rules()
    if crawl.status().outlook == "unseeded" and not single_action:
        note(f"Waiting for the crawl in {crawl.database.place} to be seeded.")
    status = crawl.run(stages=[stage], follow=follow, single_action=single_action)
    if status.outlook == "waiting":
        note(summary.waiting(crawl))
    elif status.complete:
        note(f"The crawl is complete, with {counted(status.pages, 'page')}.")


@click.command()
@_follow
@_single_action
@with_crawl
def download(crawl: Crawl, follow: bool, single_action: bool) -> None:
    """Run one downloader until the crawl is complete."""
    _run_stage(crawl, "download", follow, single_action)


@click.command()
@_follow
@_single_action
@click.option("--try", "url", metavar="URL", help="Only show what this stored page would give, and write nothing.")
@with_crawl
def parse(crawl: Crawl, follow: bool, single_action: bool, url: str | None) -> int:
    """Run one parser until the crawl is complete."""
    if url:
        return parsing.show_trial(crawl.try_parse(url))
    _run_stage(crawl, "parse", follow, single_action)
    return 0


@click.command()
@_follow
@_single_action
@with_crawl
def drive(crawl: Crawl, follow: bool, single_action: bool) -> None:
    """Run one downloader with a browser until the crawl is complete."""
    _run_stage(crawl, "drive", follow, single_action)
