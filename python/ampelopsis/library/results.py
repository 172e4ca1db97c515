"""Reading what a crawl has stored."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ampelopsis.analysis import extraction, history, search
from ampelopsis.analysis.why import Explanation, explain
from ampelopsis.config import Config, hooks
from ampelopsis.db import pages, query, rules
from ampelopsis.db.frontier import Stored
from ampelopsis.errors import AmpelopsisError
from ampelopsis.library.handle import Handle, read_argument
from ampelopsis.model import Change, Moment, Ranking
from ampelopsis.readers.page import Page
from ampelopsis.text import times

if TYPE_CHECKING:
    from ampelopsis.analysis.graph import Graph
    from ampelopsis.analysis.simulation import Simulation

log = logging.getLogger(__name__)


class Results(Handle):
    def pages(self) -> Iterator[Page]:
        """Streams the `pages` view with the bodies, and holds no transaction open meanwhile."""
        key = 0, 0
        while rows := pages.after(self.connect(), key, 50):
            key = rows[-1].key
            self._unpacker.packs.read_ahead(row.frame for row in rows)
            for row in rows:
                known = {name: row.columns[name] for name in Page.__dataclass_fields__.keys() & row.columns.keys()}
                yield Page(**known, body=self._unpacker.body_of(known["url"], row.dictionary_id, row.frame))

    def sql(self, statement: str, params: Sequence[Any] | None = None) -> list[dict[str, Any]]:
        """Runs a query, with %s for each of `params`."""
        return query.run(self.connect(), statement, params)

    def why(self, url: str) -> Explanation:
        return explain(self.connect(), self.rules(), self._find(url))

    def dump(self, url: str, at: Moment | None = None) -> tuple[bytes, bytes]:
        """The head and the decoded body that are stored for a URL, or for where it redirects; now, or `at` a time."""
        if at is None:
            url, head, dictionary_id, frame, *_ = self._stored(url)
        else:
            moment, url = read_argument("at", times.moment, at, False), self._find(url)
            rows = self.connect().rows("response_at", url=url, at=moment) or self.connect().rows(
                "response_at", url=self.why(url).final_url, at=moment
            )
            if not rows or rows[0][2] is None:
                cause = "keep_history has let that version go" if rows else "the crawl had no copy then"
                raise AmpelopsisError(
                    f"No body is stored for {url} at {moment:%Y-%m-%d %H:%M:%S}: {cause}. See: why URL"
                )
            head, dictionary_id, frame = rows[0]
        return head.encode("latin-1", "replace"), self._unpacker.body_of(url, dictionary_id, frame)

    def diff(self, url: str, since: Moment | None = None) -> list[str]:
        """A unified diff of a page's title, text and items: its last change, or all `since` a time."""
        moment, url = None if since is None else read_argument("since", times.moment, since, False), self._find(url)
        if not (found := history.pair(self.connect(), url, moment)):
            found = history.pair(self.connect(), url := self._stored(url)[0], moment)
        return list(history.diff(url, *found)) if len(found) > 1 else []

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

    def try_parse(self, url: str) -> extraction.Trial:
        """What a stored page would give under these settings. It writes nothing."""
        from ampelopsis.workers.parse.page_parser import PageReader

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

    def simulate(
        self, *seeds: str, config: Config | None = None, graph: "Graph | None" = None, remembered: bool = False
    ) -> "Simulation":
        """Crawls the stored graph under these settings, or `config`, or only the `remembered` rules."""
        from dataclasses import replace

        from ampelopsis.analysis.graph import stored
        from ampelopsis.analysis.simulation import Simulator
        from ampelopsis.policy.steering import functions

        config, graph = config or self.config, graph or stored(self.connect())
        book = rules.rulebook(self.connect(), config, foresee=not remembered)
        graph = replace(graph, seeds=list(map(self._find, seeds)) or graph.seeds)
        return Simulator(graph, book, functions(config, book)).run()
