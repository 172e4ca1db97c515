"""crawl, and its stages as commands of their own."""

import sys
from collections.abc import Iterator, Sequence
from itertools import chain

import click

from ampelopsis.cli import summary, terminal
from ampelopsis.cli.options import overrides, with_crawl
from ampelopsis.cli.progress import Progress
from ampelopsis.cli.terminal import counted, note
from ampelopsis.crawl import Crawl
from ampelopsis.errors import UsageError
from ampelopsis.web import seeds, text
from ampelopsis.web.seeds import BadSeed, Seed
from ampelopsis.web.urls import host_of

_seeds = click.argument("urls", nargs=-1, metavar="[SEED]...")
_files = click.option(
    "--from", "files", multiple=True, metavar="FILE", help="Read seeds from a list, CSV or TSV; - is standard input."
)
_follow = click.option("--follow", is_flag=True, help="Stay when the work runs out, and wait for more.")
_single_action = click.option("--single-action", is_flag=True, help="Do what is ready, and exit.")


class _Seeds:
    """The good seeds among arguments and files. Each bad one is reported as it is met."""

    def __init__(self, urls: Sequence[str], files: Sequence[str]) -> None:
        self._sources: list[tuple[str, Iterator[Seed | BadSeed]]] = [("", map(seeds.seed, urls))]
        for name in files:
            content = text.decode(sys.stdin.buffer.read()) if name == "-" else text.read_text(name)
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

    def add_to(self, crawl: Crawl) -> int:
        good = self._read()
        if (first := next(good, None)) is None:
            raise UsageError("There is no seed to add. Write one as example.org or https://example.org/docs/.")
        return crawl.seed(chain([first], good))


@click.command("crawl")
@_seeds
@_files
@_follow
@click.option("--strict", is_flag=True, help="Exit 1 if any host wholly fails, or any seed is bad.")
@with_crawl
def crawl_command(crawl: Crawl, urls: Sequence[str], files: Sequence[str], follow: bool, strict: bool) -> int:
    """Crawl from host names or URLs; with none, resume.

    \b
      ampelopsis crawl example.org
      ampelopsis crawl --set match_path=true https://example.org/docs/
      ampelopsis crawl --from seeds.csv --set page_limit=1000
    """
    given = _Seeds(urls, files)
    added = 0
    if urls or files:
        added = given.add_to(crawl)
    else:
        crawl.connect(create=follow)
        crawl.apply_rules()
    before = crawl.status()
    place = crawl.database.place
    if before.complete and not follow:
        summary.nothing_to_do(crawl, before)
        return summary.report_barren(crawl, before, given.hosts, strict)
    if before.fetched or before.failed:
        verb = f"Adding {counted(added, 'seed')} to" if added else "Resuming"
        note(f"{verb} the crawl in {place}, which has {counted(before.pages, 'page')}.")
    else:
        note(f"Crawling {counted(before.queued, 'seed')} into {place}. Ctrl-C stops; the same command resumes.")

    progress = Progress(before)
    try:
        after = crawl.run(follow=follow, progress=progress.show)
    except KeyboardInterrupt:
        note("Stopped. Nothing is lost: the same command resumes.")
        raise
    terminal.live("")
    summary.report(crawl, before, after, progress.elapsed)
    return summary.report_barren(crawl, after, given.hosts, strict) or int(strict and given.bad > 0)


@click.command()
@_seeds
@_files
@with_crawl
def seed(crawl: Crawl, urls: Sequence[str], files: Sequence[str]) -> int:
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
    added = given.add_to(crawl)
    known = f"; {given.good - added:,} already known" if added < given.good else ""
    bad = f"; {given.bad:,} bad" if given.bad else ""
    terminal.say(f"Added {counted(added, 'seed')}{known}{bad}.")
    return 2 if given.bad else 0


def _is_piped() -> bool:
    return not sys.stdin.isatty() and bool(sys.stdin.buffer.peek(1))  # type: ignore[union-attr]


def _run_stage(crawl: Crawl, stage: str, follow: bool, single_action: bool) -> None:
    if follow and single_action:
        raise UsageError("--follow and --single-action ask for opposite things. Give one.")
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
@with_crawl
def parse(crawl: Crawl, follow: bool, single_action: bool) -> None:
    """Run one parser until the crawl is complete."""
    _run_stage(crawl, "parse", follow, single_action)
