"""The ways to fetch a page.

The downloader decides what is fetched and when, judges each response, and stores it. A Fetcher only makes the
request. To add one, write its class in a file here and name it in workers/stages.py.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol

from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import Settings
from ampelopsis.db.records.fetching import HostAccess
from ampelopsis.model import Claim, Verdict
from ampelopsis.policy.outcomes import Outcome, Response
from ampelopsis.workers.download.call_queue import CallQueue
from ampelopsis.workers.download.curl.client import Client
from ampelopsis.workers.download.curl.multi import Multi
from ampelopsis.workers.download.curl.transfer import TransferRequest

if TYPE_CHECKING:
    from ampelopsis.workers.download.login.errands import BrowserLanding


class Loop(Protocol):
    """What a downloader lends its fetcher. From another thread, use only `calls`."""

    config: Config
    rules: Rulebook
    multi: Multi
    calls: CallQueue

    def host_access(self, host: str) -> HostAccess: ...

    def demand_grew(self) -> None:
        """Tells the downloader that the fetcher's `demand` is higher than it was."""


@dataclass(slots=True)
class PageRequest:
    """A claim that is due now. The fetcher reports through the callbacks of `transfer`, on the loop's thread."""

    claim: Claim
    client: Client
    transfer: TransferRequest
    # The client has a login that must not travel over plain HTTP.
    https_only: bool


class Fetcher:
    """Fetches pages for one downloader. Only `fetch` has no default."""

    # "drive" if it can `render`, and so takes the hosts that need a browser.
    stage: ClassVar[str] = "download"
    # Its responses come with links, so the downloader parses them itself and stores both together.
    brings_links: ClassVar[bool] = False
    # It is slow enough that workers with no host should get turns at a busy one.
    takes_turns: ClassVar[bool] = False

    def __init__(self, loop: Loop) -> None:
        self.loop = loop

    def fetch(self, request: PageRequest) -> None:
        """Starts the request, and returns at once."""
        raise NotImplementedError

    def fetch_robots(self, client: Client, transfer: TransferRequest) -> None:
        """Starts a request for a robots.txt, or for where one redirects."""
        self.loop.multi.start(client, transfer)

    def render(
        self, request: PageRequest, response: Response, outcome: Outcome, done: Callable[[Outcome], None]
    ) -> None:
        """Runs a fetched page in a browser, and gives `done` the outcome with its DOM as the body."""
        raise NotImplementedError

    def uses_login(self, host: str) -> bool:
        """Whether it fetches the host's pages with the crawl's login."""
        return True

    def sign_in(
        self,
        client: Client,
        login: Settings,
        host: str,
        https_only: bool,
        done: "Callable[[BrowserLanding | Verdict], None]",
    ) -> None:
        """Sends the form at login_url from the browser that renders the client's pages, and gives it the cookies."""
        raise NotImplementedError

    def has_room(self) -> bool:
        """Whether another request may start."""
        multi, rules = self.loop.multi, self.loop.rules
        excess = len(multi.running) - rules.root.max_num_conn
        return excess < 0 or excess < min(multi.stalled(), rules.max_stalled)

    def max_hosts(self) -> int | None:
        """The most hosts that are worth leasing, if that is fewer than for any downloader."""
        return None

    def demand(self) -> int | None:
        """The most URLs that are worth claiming on a host, if the fetcher sets a limit."""
        return None

    def adjust(self, settings: Settings, host: str) -> Settings:
        """A host's settings as they apply under this fetcher."""
        return settings

    def release(self, client: Client) -> None:
        """Frees what it keeps for a client, whose host has been given back."""

    def crawl_is_idle(self, as_of: float) -> None:
        """Is told that no worker had anything left to do at that time."""

    def close(self) -> None:
        """Is called last, when the downloader ends or loses its connection."""
