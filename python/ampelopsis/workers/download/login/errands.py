"""Errands: requests that are made for a session's sake, and never stored.

An errand is a generator. It yields each step, and is sent what came of it. So it reads as the story that it is, while
the dispatcher paces its requests like any others and the downloader's other hosts go on.
"""

from collections.abc import Generator
from typing import Any, NamedTuple, TypeVar

from ampelopsis.config.settings import Settings
from ampelopsis.model import Claim, Post
from ampelopsis.policy import outcomes
from ampelopsis.policy.outcomes import Outcome, Response
from ampelopsis.readers.login.forms import LoginPage, read_login_page

T = TypeVar("T")


class Visit(NamedTuple):
    """A step: one request, which gives a Response."""

    url: str
    post: Post | None = None
    headers: tuple[str, ...] = ()
    # It is made as by a stranger, with no login and none of the session's cookies.
    anonymous: bool = False


class BrowserSignIn(NamedTuple):
    """A step: filling in the form in a browser. It gives a BrowserLanding, or a Verdict if the browser failed."""

    settings: Settings


class BrowserLanding(NamedTuple):
    """Where the browser was in the end, and its DOM."""

    url: str
    body: bytes
    # Whether it found a form, and sent it.
    submitted: bool
    # Where it was kept from sending the password.
    barred: str | None


class Pause(NamedTuple):
    """A step: leaving the host alone."""

    seconds: float


Step = Visit | BrowserSignIn | Pause
Errand = Generator[Step, Any, T]


class Answer(NamedTuple):
    """A response to a visit, judged as a page's would be."""

    url: str
    response: Response
    outcome: Outcome

    @property
    def page(self) -> LoginPage:
        body = self.outcome.body
        return read_login_page(self.url, self.response.headers.get("content-type"), body) if body else LoginPage()


def visit(settings: Settings, request: Visit) -> Errand[Answer]:
    response: Response = yield request
    outcome = outcomes.judge(settings, Claim(0, request.url, 0, needed=True), response)
    if outcome.location:  # Judging drops session parameters, which a sign-in needs.
        outcome = outcome._replace(location=outcomes.location(response, request.url))
    return Answer(request.url, response, outcome)
