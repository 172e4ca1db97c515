"""Adding the seeds that a program gives to `Crawl.seed`."""

from collections.abc import Iterable, Iterator
from typing import Any

from ampelopsis.config.arguments import one_or_many
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError
from ampelopsis.policy import options
from ampelopsis.web import seeds
from ampelopsis.web.seeds import BadSeed, Seed
from ampelopsis.web.urls import host_of
from ampelopsis.workers import seed


class SeedArguments:
    """Seeds and their options. The options are checked at once, and the seeds as they are streamed in."""

    def __init__(self, groups: Iterable[str | Iterable[str | Seed]], url_options: dict[str, Any]) -> None:
        self._groups = groups
        self._problems: list[str] = []
        # Of those that have been streamed in.
        self.hosts: set[str] = set()
        try:
            self._options = options.encode(url_options)
        except ValueError as error:
            raise UsageError(f"{error}.") from None

    def add_to(self, session: Session, rules: Rulebook) -> int:
        """Adds the good seeds and returns how many are new. After that, any bad ones raise UsageError."""
        added = seed.run(session, rules, self._good())
        if self._problems:
            raise UsageError("; ".join(self._problems) + ". Write a seed as example.org or https://example.org/docs/.")
        return added

    def _good(self) -> Iterator[Seed]:
        for group in self._groups:
            for each in one_or_many(group):
                found = seeds.seed(each) if isinstance(each, str) else each
                if isinstance(found, BadSeed):
                    self._problems.append(found.problem)
                elif not isinstance(found, Seed):
                    kind = type(found).__name__
                    self._problems.append(f"a {kind} is not a seed: give text, and options as keywords")
                else:
                    self.hosts.add(host_of(found.url))
                    yield found._replace(options=self._options) if self._options else found
