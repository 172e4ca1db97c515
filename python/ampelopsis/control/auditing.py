"""Running an audit: crawl the site, ask about what its pages point at, and run the checks."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime

from ampelopsis.audit import checks
from ampelopsis.audit.listings import ListingReader
from ampelopsis.audit.report import Report
from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.control import folders, indexing
from ampelopsis.db import audit, rules, urls
from ampelopsis.db import indexing as index_queue
from ampelopsis.db.audit import Question
from ampelopsis.db.lookup import Connect
from ampelopsis.errors import NothingToAuditError
from ampelopsis.policy.scope import MAX_REDIRECTS
from ampelopsis.store.bodies import unpacker_for
from ampelopsis.web.urls import host_of, normalize

# Each round of questions follows one more redirect to another host, or one more import of a stylesheet.
MAX_ROUNDS = MAX_REDIRECTS
QUESTIONS_PER_CALL = 1000


class Audit:
    """`run_crawl` fetches what is queued, and `indexed` is told how many pages are left to read."""

    def __init__(
        self,
        connect: Connect,
        config: Config,
        run_crawl: Callable[[], object] = lambda: None,
        indexed: Callable[[int], None] | None = None,
    ) -> None:
        self._connect, self._config, self._run_crawl, self._indexed = connect, config, run_crawl, indexed
        self._checks = checks.in_force(config.local)
        checks.validate(connect(), self._checks)
        self._started = index_queue.now(connect())
        self._asked: set[str] = set()

    def of_seeds(self, seed_hosts: Collection[str], external: bool) -> Report:
        """Crawls or recrawls the sites of seeds that have just been added, and reports on those."""
        urls.recrawl(self._connect(), audit.hosts_of_seeds(self._connect(), seed_hosts), None)
        self._run_crawl()
        if (site := self._config.site_folder) and (files := folders.unreached_files(self._connect(), site)):
            self._ask(files)
        return self._audit(audit.hosts_of_seeds(self._connect(), seed_hosts), external, self._started)

    def of_crawl(self, external: bool) -> Report:
        """Reports on the crawl as it stands. It makes requests only with `external`."""
        return self._audit(None, external or self._was_external(), self._started if external else None)

    def refresh(self) -> None:
        """Brings the view findings up to date with no request. What is new stays new for the next audit."""
        self._check(None, self._was_external(), None, is_audit=False)

    def _was_external(self) -> bool:
        state = audit.state(self._connect())
        return bool(state and state.external)

    def _audit(self, host_ids: list[int] | None, external: bool, since: datetime | None) -> Report:
        self._check(host_ids, external, since, is_audit=True)
        return Report.load(self._connect(), self._checks, host_ids, is_folder=bool(self._config.site_folder))

    def _check(self, host_ids: list[int] | None, external: bool, since: datetime | None, is_audit: bool) -> None:
        """With `since`, it first asks about each target that has no answer from after that time."""
        book = rules.rulebook(self._connect(), self._config)
        external |= book.root.check_external
        listings = ListingReader(unpacker_for(self._connect), book)
        for rounds_left in range(MAX_ROUNDS, -1, -1):
            indexing.catch_up(self._connect, self._config, ["facts"], self._indexed)
            session = self._connect()
            with audit.prepared(session, host_ids, external, since, self._asked, listings.read(session)):
                if site := self._config.site_folder:
                    audit.confine_to_folder(session, site.base)
                if is_audit and not audit.count_pages(session, host_ids):
                    raise NothingToAuditError("No page could be read, so there is nothing to audit.")
                questions = self._open_questions(host_ids, external) if since and rounds_left else []
                if not questions:
                    audit.mark_wanting_login(session, _wanting_login(audit.redirects(session), book))
                    if is_audit and audit.all_seeds_want_login(session, host_ids):
                        raise NothingToAuditError(
                            "The site redirects to a login, so there is nothing to audit. "
                            "Set login_url or cookie_file, or name a public page as a seed."
                        )
                    checks.run(session, self._checks, external)
                    if is_audit:
                        audit.close(session, host_ids, list(self._checks))
                    return
            self._asked.update(each.url for each in questions)
            self._ask(questions)

    def _ask(self, questions: list[Question]) -> None:
        for start in range(0, len(questions), QUESTIONS_PER_CALL):
            audit.ask(self._connect(), questions[start : start + QUESTIONS_PER_CALL], self._started)
        self._run_crawl()

    def _open_questions(self, host_ids: list[int] | None, external: bool) -> list[Question]:
        """Of two questions about one URL, the one that stores its body answers both."""
        found = sorted(audit.questions(self._connect(), host_ids, external), key=lambda each: each.role != "probe")
        return list({q.url: q for q in found if q.url not in self._asked and normalize(q.url) == q.url}.values())


def _wanting_login(redirects: Mapping[str, str], book: Rulebook) -> list[str]:
    """Those of these URLs whose redirects end at a login, and that are not just another address of one."""
    from ampelopsis.policy.logins import is_sign_in_url  # It brings the HTML parser, which most commands do not need.

    def is_login(url: str) -> bool:
        return is_sign_in_url(book.for_host(host_of(url)), url)

    return [url for url, end in redirects.items() if is_login(end) and not is_login(url)]


def catch_up(
    connect: Connect, config: Config, names: Collection[str] = (), progress: Callable[[int], None] | None = None
) -> int:
    """As `indexing.catch_up`. If facts are among the products, the findings follow them."""
    waited = indexing.catch_up(connect, config, list(names), progress)
    session = connect()
    has_facts = index_queue.may_index(session) and "facts" in (names or index_queue.asked_for(session))
    if has_facts and (waited or not checks.are_current(session, config.local)):
        Audit(connect, config).refresh()
    return waited
