"""The library's front door."""

import json
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from ampelopsis import extras, hooks, times
from ampelopsis.analysis import extraction, history, search, tidy
from ampelopsis.analysis.compact import Compaction, compact
from ampelopsis.analysis.verify import Verification, verify
from ampelopsis.analysis.why import Explanation, explain
from ampelopsis.config import Config, canonical_name, known_name
from ampelopsis.db import query, rules
from ampelopsis.db.database import Database
from ampelopsis.db.frontier import Stored
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError, DatabaseLostError, UsageError
from ampelopsis.export.job import Export, Exported
from ampelopsis.model import FAILED_REASONS, FLAWED_REASONS, SKIPPED_REASONS, Change, Ranking, Status
from ampelopsis.policy import options
from ampelopsis.settings import ROOT, Rulebook, Sections
from ampelopsis.stages import seed
from ampelopsis.stages.shelving import stashing
from ampelopsis.stages.worker import Mode
from ampelopsis.store import packs
from ampelopsis.store.bodies import Unpacker
from ampelopsis.web import seeds
from ampelopsis.web.page import Page
from ampelopsis.web.seeds import BadSeed, Seed
from ampelopsis.web.urls import host_name, host_of

if TYPE_CHECKING:
    from ampelopsis.analysis.graph import Graph
    from ampelopsis.analysis.simulation import Simulation
    from ampelopsis.export.importing import Imported

log = logging.getLogger(__name__)

# How often a long run applies keep_history.
FORGET_SECONDS = 3600


def _read(name: str, read: Callable[..., Any], value: Any, *more: Any) -> Any:
    try:
        return read(value, *more)
    except ValueError as error:
        raise UsageError(f"{name} must be {error}, not {value!r}.") from None


class Crawl:
    """A crawl, in the database that the settings name.

    Settings given as keywords beat those in the environment and in the ini, which is `config` or
    is found as the command finds it. The crawl is created by the first `seed` or `run`.
    """

    def __init__(self, config: str | Path | Config | None = None, **settings: Any) -> None:
        self.config = config if isinstance(config, Config) else Config.load(config, settings, origin="Crawl()")
        self.database = Database(self.config.local)
        self._session: Session | None = None
        self._rules_applied = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        # After Ctrl-C an embedded server finishes stopping by itself.
        self.close(patience=0.5 if isinstance(error, KeyboardInterrupt) else 60.0)

    def close(self, patience: float = 60.0) -> None:
        """Disconnects. If nobody else uses an embedded server, stops it, waiting at most `patience` seconds."""
        if self._session:
            self._session.close()
        self.database.close(patience)

    def connect(self, create: bool = False) -> Session:
        if self._session is None or self._session.connection.closed:
            self._session = self.database.connect(create)
        return self._session

    @cached_property
    def _unpacker(self) -> Unpacker:
        return Unpacker(
            lambda dictionary_id: self.connect().value("dictionary", dictionary_id),
            lambda shelf: self.connect().row("shelf", shelf),
        )

    def rules(self, foresee: bool = False) -> Rulebook:
        """The settings in force for the crawl and its hosts; with `foresee`, once these are applied."""
        return rules.rulebook(self.connect(), self.config, foresee)

    # Crawling

    def apply_rules(self) -> None:
        """Makes the crawl remember the rules among these settings. `seed` and `run` do this first."""
        session = self.connect(create=True)
        if not self._rules_applied:
            is_new = self.status().outlook == "unseeded" and not rules.remembered(session)[1]
            for change in rules.update(session, self.config.over):
                if not is_new:
                    log.info("%s", change)
            self._rules_applied = True

    def forget(self, name: str, host: str | None = None) -> bool:
        """Makes the crawl forget a rule or a login, everywhere or for one host. Returns whether it had it."""
        name = known_name(canonical_name(name), "--unset")
        section = host and host_name(host)

        def without(sections: Sections) -> Sections:
            kept = {
                title: {key: value for key, value in named.items() if key != name or section not in (None, title)}
                for title, named in sections.items()
            }
            return {title: named for title, named in kept.items() if named}

        _, origins = rules.remembered(self.connect())
        for change in rules.update(
            self.connect(), lambda *remembered: (without(remembered[0]), without(remembered[1]))
        ):
            log.info("%s", change)
        return without(origins) != origins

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
                for each in [group] if isinstance(group, str) else group:
                    found = seeds.seed(each) if isinstance(each, str) else each
                    if isinstance(found, BadSeed):
                        problems.append(found.problem)
                    else:
                        yield found._replace(options=encoded) if encoded else found

        self.apply_rules()
        added = seed.run(self.connect(), self.rules(), good())
        if problems:
            raise UsageError("; ".join(problems) + ". Write a seed as example.org or https://example.org/docs/.")
        return added

    def run(
        self,
        *,
        follow: bool = False,
        single_action: bool = False,
        stages: Sequence[str] | None = None,
        progress: Callable[[Status], None] | None = None,
    ) -> Status:
        """Runs a downloader and parsers, or just `stages`, until the crawl is complete or must wait."""
        from ampelopsis.stages.supervisor import Supervisor, parser_count

        self.check_code(stages)
        self.apply_rules()
        _, origins = rules.remembered(self.connect())
        if stages is None or set(stages) != {"parse"}:
            self.config.require_logins(origins)
        if self.status().outlook != "unseeded":
            for section in origins.keys() - {ROOT}:
                if not self.connect().value("hosts_covered", section):
                    log.warning("[host:%s] matches no host of this crawl.", section)
            for instance, queued in self.connect().rows("absent_instances"):
                if instance != self.config.local.instance and stages != ["parse"]:
                    log.info("%s URLs wait for a downloader with instance = %s.", f"{queued:,}", instance)
        elif stages is None and not follow:
            raise UsageError(f"The crawl in {self.database.place} has no seeds. Give it one: crawl URL")

        supervisor = Supervisor(self.config, Mode(follow, single_action))
        forgot_at, told = time.monotonic(), False

        def tick() -> None:
            nonlocal forgot_at, told
            with suppress(DatabaseLostError):
                if (
                    supervisor.has("download")
                    and not supervisor.has("drive")
                    and self.connect().value("waiting_for_browser")
                ):
                    if stages is None:
                        self._check_browser()
                        supervisor.start("drive")
                    elif not told:
                        told = True
                        log.info("Some pages need a browser, and wait for the command drive.")
                if progress:
                    progress(self.status())
                if time.monotonic() > forgot_at + FORGET_SECONDS:
                    forgot_at = time.monotonic()
                    self.connect().rows("forget_history")

        supervisor.run(
            list(stages or ["download", *["parse"] * (self.config.local.parsers or parser_count())]), tick, 0.25
        )
        with suppress(DatabaseLostError):  # This connection may have sat idle through a restart.
            self.connect().rows("forget_history")
        return self.status()

    def check_code(self, stages: Sequence[str] | None = None) -> None:
        """Loads, afresh, your functions and the browser that these stages need. Raises UsageError if it cannot."""
        hooks.forget()
        book = rules.rulebook(self.connect(create=True), self.config, foresee=not self._rules_applied)
        for stage in stages or ("download", "parse"):
            for name in ("parser",) if stage == "parse" else ("download_preference", "url_policy"):
                self.config.functions(book, name)
        if book.root.body_store:
            packs.objects(book.root.body_store)
        renders = any(named.get("render", "never") != "never" for named in book.sections.values())
        if "drive" in stages if stages else renders:
            self._check_browser()

    def _check_browser(self) -> None:
        extras.require("playwright", "browser")
        from ampelopsis.transport.browser import program

        program(self.config.local)

    def queue_again(self, *hosts: str, older_than: times.Period | None = None) -> int:
        """Queues what has been fetched, or has failed, on these hosts or on all. Returns how many URLs."""
        age = None if older_than is None else _read("older_than", times.period, older_than)
        return int(self.connect().value("recrawl", self._host_ids(hosts), age))

    def recrawl(
        self, *hosts: str, older_than: times.Period | None = None, progress: Callable[[Status], None] | None = None
    ) -> Status:
        self.connect()
        self.check_code()
        self.queue_again(*hosts, older_than=older_than)
        return self.run(progress=progress)

    def reparse(self, *, history: bool = False, progress: Callable[[Status], None] | None = None) -> int:
        """Parses the stored pages again, and with `history` their earlier versions. Returns how many."""
        from ampelopsis.stages.supervisor import parser_count

        self.connect()
        self.check_code(["parse"])
        self.apply_rules()
        self.connect().rows("reparse", history)
        waiting = self.status().unparsed
        stages = ["parse"] * (self.config.local.parsers or parser_count())
        # It ends early if a parser died with a batch, or others are at work on some.
        while self.run(stages=stages, single_action=True, progress=progress).unparsed and not self.status().parsers:
            pass
        return waiting

    def try_parse(self, url: str) -> extraction.Trial:
        """What a stored page would give under these settings. It writes nothing."""
        from ampelopsis.stages.reading import PageReader

        url, head, dictionary_id, frame, status, media_type, fetched_at, depth, role, parser, meta = self._stored(url)
        stored = Stored(
            *(0, 0, 0, 0, url, depth, role, 0, 0, None, media_type, head, b"", None, b""),
            *(status, fetched_at, True, parser, meta),
        )
        hooks.forget()
        reading = PageReader(self.rules(foresee=True), self.config).read(
            stored, self._unpacker.body_of(url, dictionary_id, frame)
        )
        items = [(extractor, json.loads(data)) for extractor, data in reading.items]
        error = reading.flaw.detail if reading.flaw else None
        return extraction.Trial(url, reading.document.title, reading.document.links, items, error)

    # Results

    def status(self) -> Status:
        return Status(*self.connect().row("status"))

    def pages(self) -> Iterator[Page]:
        """Streams the `pages` view with the bodies, and holds no transaction open meanwhile."""
        key = 0, 0
        while rows := self.connect().rows("pages", *key, 50):
            key = rows[-1][:2]
            self._unpacker.packs.read_ahead(row[-1] for row in rows)
            for _, _, *fields, dictionary_id, frame in rows:
                yield Page(*fields, body=self._unpacker.body_of(fields[0], dictionary_id, frame))  # type: ignore[misc]

    def sql(self, statement: str, params: Sequence[Any] | None = None) -> list[dict[str, Any]]:
        """Runs a query, with %s for each of `params`."""
        return query.run(self.connect(), statement, params)

    def dump(self, url: str, at: times.Moment | None = None) -> tuple[bytes, bytes]:
        """The head and the decoded body that are stored for a URL, or for where it redirects; now, or `at` a time."""
        if at is None:
            url, head, dictionary_id, frame, *_ = self._stored(url)
        else:
            moment, url = _read("at", times.moment, at, False), self._find(url)
            rows = self.connect().rows("response_at", url, moment) or self.connect().rows(
                "response_at", self.why(url).final_url, moment
            )
            if not rows or rows[0][2] is None:
                cause = "keep_history has let that version go" if rows else "the crawl had no copy then"
                raise AmpelopsisError(
                    f"No body is stored for {url} at {moment:%Y-%m-%d %H:%M:%S}: {cause}. See: why URL"
                )
            head, dictionary_id, frame = rows[0]
        return head.encode("latin-1", "replace"), self._unpacker.body_of(url, dictionary_id, frame)

    def diff(self, url: str, since: times.Moment | None = None) -> list[str]:
        """A unified diff of a page's title, text and items: its last change, or all `since` a time."""
        moment, url = None if since is None else _read("since", times.moment, since, False), self._find(url)
        if not (found := history.pair(self.connect(), url, moment)):
            found = history.pair(self.connect(), url := self._stored(url)[0], moment)
        return list(history.diff(url, *found)) if len(found) > 1 else []

    def changes_since(self, cursor: int = 0) -> Iterator[Change]:
        """Streams the changes after a cursor, in the order in which they were committed."""
        while rows := self.connect().rows("changes_since", cursor, 5000):
            yield from map(Change._make, rows)
            cursor = rows[-1][0]

    def search(
        self, words: str, limit: int = 10, progress: Callable[[int], None] | None = None
    ) -> list[dict[str, Any]]:
        """The best pages' url, title, score and snippet. First it indexes what is new."""
        return search.search(self.connect(), words, limit, progress)

    def rank(self, progress: Callable[[str], None] | None = None) -> Ranking:
        """Fills in rank, click_depth and paydirt_distance in the view pages."""
        from ampelopsis.analysis.rank import rank

        paydirt = self.rules(foresee=True).root.paydirt_rx
        pages, links, wanted = rank(self.connect(), paydirt, progress or (lambda _: None))
        return Ranking(pages, links, wanted if paydirt else None)

    def simulate(
        self, *seeds: str, config: Config | None = None, graph: "Graph | None" = None, remembered: bool = False
    ) -> "Simulation":
        """Crawls the stored graph under these settings, or `config`, or only the `remembered` rules."""
        from dataclasses import replace

        from ampelopsis.analysis.graph import stored
        from ampelopsis.analysis.simulation import Simulator
        from ampelopsis.stages.steering import functions

        config, graph = config or self.config, graph or stored(self.connect())
        book = rules.rulebook(self.connect(), config, foresee=not remembered)
        graph = replace(graph, seeds=list(map(self._find, seeds)) or graph.seeds)
        return Simulator(graph, book, functions(config, book)).run()

    def _stored(self, url: str) -> tuple[Any, ...]:
        url = self._find(url)
        for row in self.connect().rows("stored_response", url):
            if row[0] != url:
                log.info("%s redirects to %s.", url, row[0])
            return row
        found = self.why(url)
        fate = "the crawl has not seen it" if found.state == "unseen" else f"it is {found.state}"
        raise AmpelopsisError(
            f"No body is stored for {url}: {fate}{f' ({found.reason})' if found.reason else ''}. See: why URL"
        )

    def why(self, url: str) -> Explanation:
        return explain(self.connect(), self.rules(), self._find(url))

    def verify(self, progress: Callable[[int], None] | None = None) -> Verification:
        return verify(self.connect(), self._unpacker, progress)

    def compact(self, progress: Callable[[int], None] | None = None) -> Compaction:
        self.connect().rows("forget_history")
        self.apply_rules()
        return compact(self.connect(), self._unpacker, self.rules().root.body_store, progress)

    def backup(self, path: str | Path, progress: Callable[[int], None] = lambda _: None) -> None:
        """Writes the crawl, as of one moment, to a file. What is in a body_store stays there."""
        from ampelopsis.db import backup
        from ampelopsis.export.files import replacing

        session = self.connect()
        try:
            with replacing(Path(path).resolve()) as file:
                backup.write(session, file, progress)
        except OSError as error:
            raise UsageError(f"Cannot write {path}: {error.strerror}.") from None

    def restore(self, path: str | Path, progress: Callable[[int], None] = lambda _: None) -> None:
        """Makes this crawl, which must not exist yet, from a backup."""
        from ampelopsis.db import backup

        with closing(self.database.connect_bare()) as session:
            backup.restore(session, self.database.schema, str(path), progress)

    def _find(self, text: str) -> str:
        """The URL that the user means. One without a scheme is whichever the crawl knows."""
        found = seeds.seed(text)
        if isinstance(found, BadSeed):
            raise UsageError(f"{found.problem}.")
        return str(self.connect().value("likely_url", found.url, host_of(found.url))) if found.guessed else found.url

    # Data out and in

    def export(
        self,
        path: str | Path | Export,
        view: str | None = None,
        *,
        format: str | None = None,
        query: str | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> Exported:
        """Writes the pages, a view or a query, in `format` or else the one that the path's suffix names."""
        job = path if isinstance(path, Export) else Export(path, format, view, query)
        return job.run(self.connect(), self._unpacker, progress)

    def import_warc(
        self,
        *paths: str | Path,
        progress: Callable[[int], None] | None = None,
        parsing: Callable[[Status], None] | None = None,
    ) -> "Imported":
        """Stores and parses the responses in WARC files. Damage is in the result's `problems`; the rest is kept."""
        from ampelopsis.export.importing import Importer, oldest_first

        def parse() -> None:
            if self.status().unparsed:
                self.run(stages=["parse"], single_action=True, progress=parsing)

        files = oldest_first(paths)
        self.apply_rules()
        with stashing(self.connect(), self.rules().root.body_store) as stash:
            done = Importer(self.connect(), self.rules(), self._unpacker, stash, parse).run(files, progress)
        parse()
        return done

    # Steering

    def _host_ids(self, hosts: Iterable[str] | str) -> list[int] | None:
        ids = []
        for host in [hosts] if isinstance(hosts, str) else hosts:
            covered = self.connect().value("hosts_covered", host_name(host) or "")
            if not covered:
                raise UsageError(f"This crawl has no host {host}. To list its hosts, run: sql 'select host from hosts'")
            ids += covered
        return ids or None

    def pause(self, *hosts: str) -> None:
        """Stops requests to these hosts, or to all."""
        self.connect().rows("pause", self._host_ids(hosts), True)

    def resume(self, *hosts: str) -> None:
        self.connect().rows("pause", self._host_ids(hosts), False)

    def retry(self, *, hosts: Sequence[str] = (), reasons: Sequence[str] = (), statuses: Sequence[int] = ()) -> int:
        """Queues again the failed URLs, or those with `reasons`, that match all that is given. Returns how many."""
        known = [name for name in FAILED_REASONS + SKIPPED_REASONS + FLAWED_REASONS if name != "off_scope"]
        if unknown := [name for name in reasons if name not in known]:
            raise UsageError(f"{unknown[0]!r} is not a reason that can be retried. Choose from: {', '.join(known)}.")
        return int(self.connect().value("retry", self._host_ids(hosts), list(reasons) or None, list(statuses) or None))

    def purge(self, *urls: str, hosts: Sequence[str] = (), pattern: str | None = None, dry_run: bool = False) -> int:
        """Forgets the URLs that match all that is given, and all that is stored of them. Returns how many."""
        if not (urls or hosts or pattern):
            raise UsageError("Say what to purge: URLs, a host or a pattern.")
        selection = [self._find(url) for url in urls] or None, self._host_ids(hosts), pattern or None
        number = int(self.connect().value("count_selection" if dry_run else "purge", *selection))
        if number and not dry_run:
            tidy.sweep(self.connect(), self._unpacker, self.rules().root.body_store)
        return number
