"""Seeds as the commands crawl and seed take them: arguments, files, and the options of a seed."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import click

from ampelopsis.cli.options import F
from ampelopsis.cli.output.terminal import note
from ampelopsis.crawl import Crawl
from ampelopsis.errors import UsageError
from ampelopsis.text import decoding
from ampelopsis.web import seeds
from ampelopsis.web.seeds import BadSeed, Seed
from ampelopsis.web.urls import host_of

seed_arguments = click.argument("urls", nargs=-1, metavar="[SEED]...")
from_option = click.option(
    "--from", "files", multiple=True, metavar="FILE", help="Read seeds from a list, CSV or TSV; - is standard input."
)


def _json(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    try:
        return text and json.loads(text)
    except ValueError:
        raise click.BadParameter('it must be JSON, such as {"sku": 7}') from None


def url_options(function: F) -> F:
    """Gives a command the options of a seed, such as --priority."""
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


class SeedInput:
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

    def all_good(self) -> list[Seed]:
        """Returns the seeds, and raises UsageError if one is bad or there is none."""
        seeds = list(self._read())
        if self.bad or not seeds:
            raise UsageError("Nothing was done. Write each seed as example.org or https://example.org/docs/.")
        return seeds

    def add_to(self, crawl: Crawl, options: dict[str, Any]) -> int:
        """Streams the good seeds into the crawl, and returns how many are new."""
        good = self._read()
        if (first := next(good, None)) is None:
            raise UsageError("There is no seed to add. Write one as example.org or https://example.org/docs/.")
        return crawl.seed(chain([first], good), **options)
