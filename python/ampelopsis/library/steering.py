"""Changing what a crawl does next."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ampelopsis.errors import UsageError
from ampelopsis.library.handle import Handle, one_or_many, read_argument
from ampelopsis.model import FAILED_REASONS, FLAWED_REASONS, SKIPPED_REASONS, Period
from ampelopsis.policy import options
from ampelopsis.store import relocate
from ampelopsis.text import times
from ampelopsis.web import seeds
from ampelopsis.web.seeds import BadSeed, Seed
from ampelopsis.workers import seed


class Steering(Handle):
    def seed(self, *urls: str | Iterable[str | Seed], **url_options: Any) -> int:
        """Adds host names and URLs, with the options of a Link. Returns how many are new or are queued again.

        Bad ones raise UsageError after the good are in.
        """
        problems = []
        try:
            encoded = options.encode(url_options)
        except ValueError as error:
            raise UsageError(f"{error}.") from None

        def good() -> Iterator[Seed]:
            for group in urls:
                for each in one_or_many(group):
                    found = seeds.seed(each) if isinstance(each, str) else each
                    if isinstance(found, BadSeed):
                        problems.append(found.problem)
                    elif not isinstance(found, Seed):
                        problems.append(f"a {type(found).__name__} is not a seed: give text, and options as keywords")
                    else:
                        yield found._replace(options=encoded) if encoded else found

        self.apply_rules()
        added = seed.run(self.connect(), self.rules(), good())
        if problems:
            raise UsageError("; ".join(problems) + ". Write a seed as example.org or https://example.org/docs/.")
        return added

    def pause(self, *hosts: str) -> None:
        """Stops requests to these hosts, or to all."""
        self.connect().rows("pause", self._host_ids(hosts), True)

    def resume(self, *hosts: str) -> None:
        self.connect().rows("pause", self._host_ids(hosts), False)

    def retry(self, *, hosts: Sequence[str] = (), reasons: Sequence[str] = (), statuses: Sequence[int] = ()) -> int:
        """Queues again the failed URLs, or those with `reasons`, that match all that is given. Returns how many."""
        reasons, statuses = list(one_or_many(reasons)), list(one_or_many(statuses))
        known = [name for name in FAILED_REASONS + SKIPPED_REASONS + FLAWED_REASONS if name != "off_scope"]
        if unknown := [name for name in reasons if name not in known]:
            raise UsageError(f"{unknown[0]!r} is not a reason that can be retried. Choose from: {', '.join(known)}.")
        return int(self.connect().value("retry", self._host_ids(hosts), reasons or None, statuses or None))

    def queue_again(self, *hosts: str, older_than: Period | None = None) -> int:
        """Queues what has been fetched, or has failed, on these hosts or on all. Returns how many URLs."""
        age = None if older_than is None else read_argument("older_than", times.period, older_than)
        return int(self.connect().value("recrawl", self._host_ids(hosts), age))

    def purge(self, *urls: str, hosts: Sequence[str] = (), pattern: str | None = None, dry_run: bool = False) -> int:
        """Forgets the URLs that match all that is given, and all that is stored of them. Returns how many."""
        if not (urls or hosts or pattern):
            raise UsageError("Say what to purge: URLs, a host or a pattern.")
        selection = [self._find(url) for url in urls] or None, self._host_ids(hosts), pattern or None
        number = int(self.connect().value("count_selection" if dry_run else "purge", *selection))
        if number and not dry_run:
            relocate.sweep(self.connect(), self._unpacker, self.rules().root.body_store)
        return number
