"""The state that the console's requests share, and the context that each view is given."""

import secrets
import threading
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, LifoQueue
from typing import Any, NamedTuple

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ampelopsis.config import Config
from ampelopsis.config.ini import INI
from ampelopsis.console.crawl_process import CrawlProcess
from ampelopsis.console.indexer import BackgroundIndexer
from ampelopsis.console.remover import BackgroundRemover
from ampelopsis.console.sampler import Sampler
from ampelopsis.console.templating import render, with_fields
from ampelopsis.crawl import Crawl
from ampelopsis.db import console_overview, console_removal
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError, NoCrawlError

CONNECTIONS = 4


class Notice(NamedTuple):
    """The outcome of a form. Only a key to it goes in the next page's address, so no link can forge one."""

    text: str = ""
    # These follow the text only for as long as the console's own crawl runs, or does not.
    while_running: str = ""
    while_stopped: str = ""
    is_error: bool = False
    # The seeds and the edited rules of a refused form, for its fields to show again, and what is wrong with each rule.
    seeds: str = ""
    rules: Mapping[str, str] = {}
    problems: Mapping[str, str] = {}


class ReadOnlyCrawl(Crawl):
    """A Crawl whose session is read-only and plans its queries for a crawl that may be huge."""

    _tuned: Session | None = None

    def connect(self, create: bool = False) -> Session:
        session = super().connect()
        # Behind a pooler these settings would stay on a backend that a worker gets next.
        if session is not self._tuned and not session.pooled:
            console_overview.prepare_session(session)
            self._tuned = session
        return session


def _read_ini(config: Config) -> bytes | None:
    with suppress(OSError):
        return (config.ini or Path(INI)).read_bytes()
    return None


class Console:
    """The state of a running console: its connections, its threads and its child process."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._ini = _read_ini(config)
        self.csrf = secrets.token_urlsafe(24)
        self.notices: deque[tuple[str, Notice]] = deque(maxlen=50)
        self.query_slots = threading.BoundedSemaphore(2)
        self._crawls = [ReadOnlyCrawl(config) for _ in range(CONNECTIONS)]
        self._idle: LifoQueue[Crawl] = LifoQueue()
        for crawl in self._crawls:
            self._idle.put(crawl)
        self.remover = BackgroundRemover(config)
        # A wrong address or password is better told now, in the terminal.
        with suppress(NoCrawlError), self.reading() as first:
            for removal in console_removal.unfinished(first.connect()):
                self.remover.finish(removal, patience=0)
        self.runner, self.indexer = CrawlProcess(config), BackgroundIndexer(config)
        self.sampler = Sampler(self.reading)

    @contextmanager
    def reading(self) -> Iterator[Crawl]:
        """Lends one of the read-only Crawls, each of which serves one thread at a time."""
        try:
            crawl = self._idle.get(timeout=30)
        except Empty:
            raise AmpelopsisError("Every connection of the console is busy. Try again in a moment.") from None
        try:
            yield crawl
        finally:
            self._idle.put(crawl)

    @contextmanager
    def writing(self) -> Iterator[Crawl]:
        """Opens a Crawl that may write, for the length of one action."""
        with Crawl(self.config) as crawl:
            yield crawl
            # If this one made the embedded server, another must hold it up once it leaves.
            with self.reading() as keeper:
                keeper.connect()

    @property
    def ini_has_changed(self) -> bool:
        """Whether the ini was edited, made or deleted after the console had read its settings."""
        return _read_ini(self.config) != self._ini

    def give_up(self, names: Collection[str]) -> None:
        """Drops these rules from the console's own settings, so that its next Start does not put them back."""
        self.config = self.runner.config = self.config.without_root(names)
        for crawl in self._crawls:
            crawl.config = self.config

    def close(self) -> None:
        """Stops the crawl and the threads, and closes the connections."""
        self.runner.stop()
        self.indexer.stop()
        self.remover.stop()
        self.sampler.stop()
        with suppress(Empty):
            for _ in self._crawls:
                self._idle.get(timeout=2).close()
        for crawl in self._crawls:
            crawl.database.close()


class RequestContext:
    """One request, with the fields of its query or its form."""

    def __init__(self, console: Console, request: Request, fields: dict[str, str]) -> None:
        self.console, self.request, self._fields = console, request, fields

    def text(self, name: str) -> str:
        """A field's text, stripped, or an empty string if it is missing. A form sends each line break as CRLF."""
        return self._fields.get(name, "").replace("\0", "").replace("\r\n", "\n").strip()

    def number(self, name: str, most: int = 2**31 - 1) -> int:
        """A field as a whole number up to `most`, or 0 if it is not one."""
        text = self.text(name)[:12]
        return min(int(text), most) if text.isascii() and text.isdigit() else 0

    @property
    def notice(self) -> Notice | None:
        """The outcome of the form that led here."""
        return dict(self.console.notices.copy()).get(self.text("said"))

    def tell(self, address: str, notice: Notice) -> Response:
        """Ends a form: redirects to a page, which shows the notice."""
        self.console.notices.append((key := secrets.token_hex(6), notice))
        return RedirectResponse(with_fields(address, said=key), 303)

    def render(self, template: str, status_code: int = 200, **values: Any) -> Response:
        """Renders a template with the values that every page needs."""
        url = self.request.url.remove_query_params(["said", "poll"])
        here = f"{url.path}?{url.query}" if url.query else url.path
        values["removal"] = self.console.remover.progress
        if notice := self.notice:
            values["for_now"] = notice.while_running if self.console.runner.running else notice.while_stopped
        return render(template, status_code, csrf=self.console.csrf, notice=notice, here=here, path=url.path, **values)
