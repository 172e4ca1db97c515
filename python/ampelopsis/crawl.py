"""`Crawl`, the library's front door. What each method does is written in the module that it calls."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from ampelopsis.analysis import extraction, history, judgement, pages
from ampelopsis.analysis.why import Explanation, explain
from ampelopsis.audit.accept.file import open_accept_file
from ampelopsis.audit.report import Report
from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.control import alerting, auditing, folders, indexing, logins, maintenance, queue, searching, staleness
from ampelopsis.control import rules as rule_changes
from ampelopsis.control.runs import Runs
from ampelopsis.control.seeding import SeedArguments
from ampelopsis.db import disk, lookup, query, rules, status
from ampelopsis.db.alerts import AlertTrouble
from ampelopsis.db.database import Database
from ampelopsis.db.session import Session
from ampelopsis.db.temporary import TemporaryServer
from ampelopsis.export import arrow
from ampelopsis.export.exporter import Export, Exported, products_read
from ampelopsis.model import Change, Moment, Period, Ranking, Status
from ampelopsis.readers.page import Page
from ampelopsis.store.bodies import Unpacker, unpacker_for
from ampelopsis.store.compact import Compaction, compact
from ampelopsis.store.verify import Verification, verify
from ampelopsis.web.seeds import Seed
from ampelopsis.workers import launch
from ampelopsis.workers.worker import Mode

if TYPE_CHECKING:
    from ampelopsis.alerts.alert import AlertTrial
    from ampelopsis.analysis.simulation.graph import Graph
    from ampelopsis.analysis.simulation.simulator import Simulation
    from ampelopsis.export.warc_import.importer import Imported

OnStatus = Callable[[Status], None]
OnCount = Callable[[int], None]


class Crawl:
    """A crawl, in the database that the settings name.

    Settings given as keywords beat those in the environment and in the ini, which is `config` or
    is found as the command finds it. The crawl is created by the first `seed` or `run`.
    """

    def __init__(self, config: str | Path | Config | None = None, **settings: Any) -> None:
        self.config = config if isinstance(config, Config) else Config.load(config, settings, origin="Crawl()")
        self.database = Database(self.config.local)
        self._session: Session | None = None
        self._rules_applied = self._logins_renewed = False
        self._runs = Runs()

    @classmethod
    def temporary(cls, config: str | Path | Config | None = None, **settings: Any) -> Self:
        """A crawl in a throw-away database, which closing deletes. Settings that name a database do not apply."""
        given = config if isinstance(config, Config) else Config.load(config, settings, origin="Crawl()")
        server = TemporaryServer()
        crawl = cls(given.moved_to(server.folder))
        crawl.database.server = server
        return crawl

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        # After Ctrl-C an embedded server finishes stopping by itself.
        self.close(patience=0.5 if isinstance(error, KeyboardInterrupt) else 60.0)

    def close(self, patience: float = 60.0) -> None:
        """Disconnects. If nobody else uses an embedded server, stops it, waiting at most `patience` seconds."""
        self._runs.close()
        if self._session:
            self._session.close()
        self.database.close(patience)

    def connect(self, create: bool = False) -> Session:
        """Returns the open session, or a new one. With `create`, it makes the crawl if there is none."""
        if self._session is None or self._session.connection.closed:
            self._session = self.database.connect(create)
        return self._session

    @cached_property
    def _unpacker(self) -> Unpacker:
        return unpacker_for(self.connect)

    # Rules

    def rules(self, foresee: bool = False) -> Rulebook:
        """Returns the settings in force for the crawl and its hosts; with `foresee`, as if these were applied."""
        return rules.rulebook(self.connect(), self.config, foresee)

    def apply_rules(self) -> None:
        """Makes the crawl remember the rules among these settings. `seed` and `run` do this first."""
        session = self.connect(create=True)
        if not self._rules_applied:
            rule_changes.apply(session, self.config)
            self._rules_applied = True

    def forget(self, name: str, host: str | None = None) -> bool:
        """Makes the crawl forget a rule or a login, everywhere or for one host. Returns whether it had it."""
        return rule_changes.forget(self.connect, name, host)

    # The queue

    def seed(self, *urls: str | Iterable[str | Seed], **url_options: Any) -> int:
        """Adds host names and URLs, with the options of a Link. Returns how many are new or are queued again.

        Bad ones raise UsageError after the good are in.
        """
        given = SeedArguments(urls, url_options)
        self.apply_rules()
        return given.add_to(self.connect(), self.rules())

    def pause(self, *hosts: str) -> None:
        """Stops requests to these hosts, or to all."""
        queue.set_paused(self.connect(), hosts, True)

    def resume(self, *hosts: str) -> None:
        """Lets requests to these hosts, or to all, go on."""
        queue.set_paused(self.connect(), hosts, False)

    def retry(self, *, hosts: Sequence[str] = (), reasons: Sequence[str] = (), statuses: Sequence[int] = ()) -> int:
        """Queues again the failed URLs, or those with `reasons`, that match all that is given. Returns how many."""
        return queue.retry(self.connect, hosts, reasons, statuses)

    def queue_again(self, *hosts: str, older_than: Period | None = None) -> int:
        """Queues what has been fetched, or has failed, on these hosts or on all. Returns how many URLs."""
        return queue.recrawl(self.connect, hosts, older_than)

    def purge(self, *urls: str, hosts: Sequence[str] = (), pattern: str | None = None, dry_run: bool = False) -> int:
        """Forgets the URLs that match all that is given, and all that is stored of them. Returns how many."""
        selection = queue.select(self.connect, urls, hosts, pattern)
        return queue.purge(self.connect(), self.config, self._unpacker, selection, dry_run)

    # Running workers

    def check_code(self, stages: Sequence[str] | None = None) -> None:
        """Loads, afresh, your functions and the browser that these stages need. Raises UsageError if it cannot."""
        launch.check_code(self.connect(create=True), self.config, stages, foresee=not self._rules_applied)

    def renew_logins(self) -> None:
        """Has hosts sign in anew, and queues again what failed as logged_out. The first `run` does this."""
        if not self._logins_renewed:
            logins.begin_run(self.connect(), self.config)
            self._logins_renewed = True

    def _prepare(self, stages: Sequence[str] | None = None, create: bool = False) -> None:
        """Checks the user's code before it applies the rules, so that a crawl never remembers code that is broken."""
        self.connect(create)
        self.check_code(stages)
        self.apply_rules()

    def run(
        self,
        *,
        follow: bool = False,
        single_action: bool = False,
        stages: Sequence[str] | None = None,
        progress: OnStatus | None = None,
        strict: bool = False,
    ) -> Status:
        """Runs a downloader and parsers, or just `stages`, until the crawl is complete or must wait.

        With `strict`, it then raises RunFailedError where `recrawl --strict` would exit 1.
        """
        stages, stopping = launch.read_stages(stages), self._runs.begin()
        self._prepare(stages, create=True)
        if stages is None or {"download", "drive"} & set(stages):
            self.renew_logins()
        with (
            suppress(launch.Stopped),
            judgement.judging(self.connect, self.config, strict),
            alerting.around_run(self.connect, self.config, stages, follow, progress) as progress,
        ):
            launch.check_crawl(self.connect(), self.config, self.database.place, stages, follow)
            return launch.run(self.connect, self.config, stages, Mode(follow, single_action), progress, stopping)
        return self.status()

    def stream(self, *, progress: OnStatus | None = None, **options: Any) -> Iterator[Page]:
        """Runs the crawl, with the options of `run`, and yields each new or changed page. Leaving the loop stops it."""
        work = partial(self._run_apart, options)
        return self._runs.stream(work, progress, partial(self.connect, create=True), self.config, self._unpacker)

    async def arun(self, *, progress: OnStatus | None = None, **options: Any) -> Status:
        """As `run`, but the event loop goes on meanwhile. Cancelling it stops the crawl."""
        return await self._runs.awaited(partial(self._run_apart, options), progress)

    def _run_apart(self, options: dict[str, Any], runs: Runs, progress: OnStatus | None) -> Status:
        """Runs on a connection of its own, so that the caller's thread can go on using this one."""
        twin = copy(self)
        twin._session, twin._runs = None, runs
        vars(twin).pop("_unpacker", None)
        try:
            return twin.run(progress=progress, **options)
        finally:
            self._rules_applied, self._logins_renewed = twin._rules_applied, twin._logins_renewed
            if twin._session:
                twin._session.close()

    def stop(self) -> None:
        """Has `run`, `recrawl`, `stream` and `arun` end soon, with nothing lost. Any thread may call it."""
        self._runs.stop()

    def recrawl(
        self, *hosts: str, older_than: Period | None = None, progress: OnStatus | None = None, strict: bool = False
    ) -> Status:
        """Fetches the known URLs of these hosts, or of all, again, and records what has changed."""
        stopping = self._runs.begin()
        self._prepare()
        self.queue_again(*hosts, older_than=older_than)
        return self.status() if stopping.is_set() else self.run(progress=progress, strict=strict)

    def index(self, progress: OnCount | None = None) -> int:
        """Brings contents, passages and search up to date. `progress` is told how many pages are left.

        Returns how many pages waited for it.
        """
        return auditing.catch_up(self.connect, self.config, progress=progress)

    def audit(
        self,
        *seeds: str | Path | Iterable[str | Seed],
        base: str | None = None,
        external: bool = False,
        accept: str | Path | None = None,
        update_accept: bool = False,
        progress: OnStatus | None = None,
        indexing: OnCount | None = None,
    ) -> Report:
        """Crawls or recrawls the seeds' sites and checks them. With no seed it checks the crawl as it stands.

        A folder is seen as if at `base`, in a temporary crawl: this one, if that is empty or holds the same site.
        The findings that the file `accept` lists are set apart; `update_accept` adds the others to it.
        Raises NothingToAuditError if no page could be read.
        """
        with folders.crawl_for(self, seeds, base) as (crawl, arguments):
            given = SeedArguments(arguments, {})
            accepting = open_accept_file(accept, update_accept, crawl.config.local)
            crawl.connect(create=bool(seeds))
            audit = auditing.Audit(crawl.connect, crawl.config, partial(crawl.run, progress=progress), indexing)
            if not seeds:
                return accepting(audit.of_crawl(external), crawl.connect())
            crawl._prepare()
            given.add_to(crawl.connect(), crawl.rules())
            return accepting(audit.of_seeds(given.hosts, external), crawl.connect())

    def reparse(self, *, history: bool = False, progress: OnStatus | None = None) -> int:
        """Parses the stored pages again, and with `history` their earlier versions. Returns how many."""
        self._prepare(["parse"])
        run_once = partial(self.run, single_action=True, progress=progress)
        return launch.reparse(self.connect, self.config, history, lambda stages: run_once(stages=stages))

    # Alerts

    def alert(self, *names: str) -> list[AlertTrouble]:
        """Checks these alerts, or all, and sends what is new. Returns those that failed to do either."""
        return alerting.run_now(self.connect, self.config, names)

    def try_alert(self, name: str) -> "AlertTrial":
        """Sends all that an alert's query gives now, as a test. It records nothing."""
        return alerting.try_out(self.connect, self.config, name)

    # Reading

    def status(self) -> Status:
        """Returns the crawl's counters."""
        return status.counters(self.connect())

    def pages(self) -> Iterator[Page]:
        """Streams the `pages` view with the bodies, and holds no transaction open meanwhile."""
        return pages.stream(self.connect, self.config, self._unpacker)

    def items(self, extractor: str | None = None) -> Iterator[Any]:
        """Streams the records of current pages: those of one extractor or parser function, or all."""
        return extraction.records(self.connect, extractor)

    def to_arrow(self, statement: str, params: Sequence[Any] | None = None) -> Any:
        """Returns a query's result as a pyarrow.Table, once the index has caught up with what it reads."""
        statement = query.with_parameters(self.connect(), statement, params)
        if products := products_read(self.connect(), statement):
            auditing.catch_up(self.connect, self.config, products)
        return arrow.table(self.connect(), statement)

    def sql(self, statement: str, params: Sequence[Any] | None = None) -> list[dict[str, Any]]:
        """Runs a query, with %s for each of `params`. It logs a warning if a view that it reads is behind."""
        rows = query.run(self.connect(), statement, params)
        staleness.warn(self.connect(), self.config, statement)
        return rows

    def why(self, url: str) -> Explanation:
        """Tells what became of any URL, and how it was found."""
        session, rules = self.connect(), self.rules()
        return explain(session, rules, lookup.url(self.connect, url, rules.renders))

    def dump(self, url: str, at: Moment | None = None) -> tuple[bytes, bytes]:
        """Returns the stored head and decoded body of a URL, or of where it redirects; now, or `at` a time."""
        return pages.dump(self.connect, self.config, self._unpacker, url, at)

    def diff(self, url: str, since: Moment | None = None) -> list[str]:
        """Returns a unified diff of a page's text, links and items: its last change, or all `since` a time."""
        return history.last_change(self.connect, self.config, url, since)

    def changes_since(self, cursor: int = 0) -> Iterator[Change]:
        """Streams the changes after a cursor, in the order in which they were committed."""
        return history.changes_since(self.connect, cursor)

    def content_changes_since(self, cursor: int = 0) -> Iterator[Change]:
        """Streams the changes of pages' Markdown after a cursor, once the index has caught up."""
        indexing.catch_up(self.connect, self.config, ["content"])
        return history.content_changes_since(self.connect, cursor)

    def search(
        self,
        words: str,
        limit: int = 10,
        progress: OnCount | None = None,
        *,
        mode: str = "all",
        under: str | None = None,
    ) -> list[dict[str, Any]]:
        """Returns the best pages' url, title, score, snippet and link. First it indexes what is new."""
        return searching.search(self.connect, self.config, words, limit, mode, under, progress)

    def rank(self, progress: Callable[[str], None] | None = None) -> Ranking:
        """Fills in rank, click_depth and paydirt_distance in the view pages."""
        from ampelopsis.analysis.rank import rank

        return rank(self.connect(), self.rules(foresee=True).root.paydirt_rx, progress or (lambda _: None))

    def try_parse(self, url: str) -> extraction.Trial:
        """Shows what a stored page would give under these settings. It writes nothing."""
        return extraction.try_parse(self.connect, self.config, self._unpacker, url)

    def simulate(
        self, *seeds: str, config: Config | None = None, graph: "Graph | None" = None, remembered: bool = False
    ) -> "Simulation":
        """Crawls the stored graph under these settings, or `config`, or only the `remembered` rules."""
        from ampelopsis.analysis.simulation.run import simulate_stored

        return simulate_stored(self.connect, config or self.config, seeds, graph, remembered)

    # Data out and in, and maintenance

    def export(
        self,
        path: str | Path | Export,
        view: str | None = None,
        *,
        format: str | None = None,
        query: str | None = None,
        where: str | None = None,
        progress: OnCount | None = None,
        catching_up: OnCount | None = None,
    ) -> Exported:
        """Writes the pages, a view or a query, in `format` or else the one that the path's suffix names."""
        job = path if isinstance(path, Export) else Export(path, format, view, query, where)
        if products := job.products(self.connect()):
            auditing.catch_up(self.connect, self.config, products, catching_up)
        return job.run(self.connect(), self.config, self._unpacker, progress)

    def import_warc(
        self, *paths: str | Path, progress: OnCount | None = None, parsing: OnStatus | None = None
    ) -> "Imported":
        """Stores and parses the responses in WARC, ARC or WACZ files. Damage is in the result's `problems`."""
        from ampelopsis.export.warc_import.archive_files import oldest_first

        files = oldest_first(paths)
        self.apply_rules()
        parse = partial(self.run, stages=["parse"], single_action=True, progress=parsing)
        return maintenance.import_warc(self.connect, self.rules(), self._unpacker, files, parse, progress)

    def verify(self, progress: OnCount | None = None) -> Verification:
        """Checks every stored body against its hash, and that no URL is stranded."""
        return verify(self.connect(), self._unpacker, progress)

    def compact(self, progress: OnCount | None = None) -> Compaction:
        """Recompresses the stored bodies harder, and drops those that nothing refers to. It is safe to kill."""
        self.connect()  # Fails if there is no crawl, where apply_rules would make one.
        self.apply_rules()
        done = compact(self.connect(), self._unpacker, self.rules().root.body_store, progress)
        disk.trim_log(self.database, self.connect())
        return done

    def backup(self, path: str | Path, progress: OnCount = lambda _: None) -> None:
        """Writes the crawl, as of one moment, to a file. What is in a body_store stays there."""
        maintenance.back_up(self.connect(), path, progress)

    def restore(self, path: str | Path, progress: OnCount = lambda _: None) -> None:
        """Makes this crawl, which must not exist yet, from a backup."""
        maintenance.restore(self.database, path, progress)

    def grant(self, role: str) -> None:
        """Lets an existing role read the crawl, but for its cookie jar."""
        maintenance.grant(self.connect(), role)
