"""The indexer's loop: claim a batch of pages, make the results that are out of date, store them."""

import select
from contextlib import closing
from functools import cache, partial
from pkgutil import resolve_name
from time import monotonic
from typing import Any

from ampelopsis.config import Config, products
from ampelopsis.config.products import PRODUCTS
from ampelopsis.db import indexing, status
from ampelopsis.db.indexing import IndexJob, IndexPage
from ampelopsis.db.records.indexing import Made
from ampelopsis.db.records.offers import Heartbeat
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError
from ampelopsis.store.uploads import with_retries
from ampelopsis.web.urls import host_of
from ampelopsis.workers.index.product import Product
from ampelopsis.workers.parse.watchdog import KeepAlive, Watchdog
from ampelopsis.workers.worker import Mode, StopFlag, Worker

# While it waits for other workers to end their jobs, it looks this often.
POLL_SECONDS = 0.05


class Indexer(Worker):
    """Makes the products that its mode names."""

    def __init__(self, session: Session, config: Config, mode: Mode, stop: StopFlag) -> None:
        super().__init__("index", session, config, mode, stop)
        self._watchdog = Watchdog(stop)
        self._keep_alive = KeepAlive(self.registration.heartbeat)
        self._more_may_come = True
        self.rules_changed()

    def rules_changed(self) -> None:
        names = self.mode.products or products.usual(self.rules.sections, indexing.asked_for(self.session))
        self._names = products.with_sources(names)
        self._by_priority = sorted(self._names, key=lambda name: not PRODUCTS[name].is_prompt)
        self._product = cache(lambda name: resolve_name(PRODUCTS[name].maker)(self.session, self.rules, self.config))
        for name in self._names:
            indexing.want(self.session, name, self.rules)

    def on_heartbeat(self, beat: Heartbeat) -> None:
        super().on_heartbeat(beat)
        self._more_may_come, self.over = not self.over, False
        if beat.outlook == "working" and not (self.mode.follow or self.mode.whole_crawl):
            # A crawl that was stopped halfway will give it nothing more.
            crawl = status.counters(self.session)
            self._more_may_come = bool(crawl.downloaders or crawl.drivers or crawl.parsers)

    def work(self) -> None:
        session, as_of = self.session, self.mode.as_of
        with closing(self._keep_alive):
            while not self.stop.raised:
                if monotonic() >= self.next_beat:
                    self.on_heartbeat(self.registration.heartbeat())
                    indexing.apply_removals(session, self._names)
                session.hinted = False
                if job := indexing.claim(session, self.registration.id, self._by_priority, as_of):
                    self._do(job)
                elif self._more_may_come and not self.mode.single_action:
                    self.wait(0 if session.hinted else max(self.next_beat - monotonic(), 0))
                elif indexing.backlog(session, self._names, as_of):
                    select.select([self.stop.fd], [], [], POLL_SECONDS)
                else:
                    return

    def _do(self, job: IndexJob) -> None:
        with self._keep_alive.running():
            product: Product[Any, Any] = self._product(job.product)
        recipe_of = cache(lambda host: products.page_recipe(job.product, self.rules.for_host(host)))
        outdated = {
            page: Made(page.host_id, page.url_id, page.source, recipe)
            for page in job.pages
            if (recipe := recipe_of(host_of(page.url))) != page.made_recipe or page.source != page.made_source
            if page.source is not None or page.made_source is not None
        }
        results = self._make(product, job, outdated)
        if self.stop.raised:
            return
        ours = products.recipe(job.product, self.rules.sections)
        with self.session.transaction():
            current = indexing.finish(self.session, self.registration.id, job.id, ours, list(outdated.values()))
            if current:
                product.store([(page, result) for page, result in results if page.url_id in current])
        if current is None:
            self._follow_recipe(job.product)

    def _make(
        self, product: Product[Any, Any], job: IndexJob, made: dict[IndexPage, Made]
    ) -> list[tuple[IndexPage, Any]]:
        """Returns the results, and notes in `made` the problem of each page that has none."""
        pages, results = [page for page in made if page.source is not None], []
        given = with_retries(partial(product.load, pages), self.pause) if pages and not job.is_fatal else {}
        with self._keep_alive.running(), self._watchdog.armed(self.rules.root.parse_timeout):
            for page in pages:
                if self.stop.raised:
                    break
                problem: str | None = "three indexers died or hung on it" if job.is_fatal else "its body is missing"
                if page.url_id in given:
                    settings = self.rules.for_host(host_of(page.url))
                    result, problem = self._watchdog.attempt(partial(product.make, given.pop(page.url_id), settings))
                if problem:
                    made[page] = made[page]._replace(problem=problem)
                else:
                    results.append((page, result))
        return results

    def _follow_recipe(self, name: str) -> None:
        """The crawl's recipe is not this worker's: the rules have changed, or another build is at work."""
        epoch = self.rules.epoch
        self.on_heartbeat(self.registration.heartbeat())
        if self.rules.epoch == epoch:
            raise AmpelopsisError(f"Another build of Ampelopsis is making the crawl's {name}. Run one build at a time.")
