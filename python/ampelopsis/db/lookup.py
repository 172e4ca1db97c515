"""Finds the URL or the hosts that a user means by what they typed."""

import re
from collections.abc import Callable, Iterable

from ampelopsis.config.arguments import one_or_many
from ampelopsis.db import hosts, urls
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError
from ampelopsis.web import seeds
from ampelopsis.web.seeds import BadSeed
from ampelopsis.web.urls import POST_MARK, has_path, host_name, host_of, without_password

# Gives a live session. A function takes this if it checks its input before it connects, or outlasts a connection.
Connect = Callable[[], Session]


def url(connect: Connect, text: str, renders: Callable[[str], bool] = lambda _: False) -> str:
    """Normalizes a URL. One that was typed without a scheme gets whichever the crawl knows.

    A route is kept if the crawl knows it, or `renders` its host. The fragment of a POST is always kept.
    """
    found = seeds.seed(text)
    if isinstance(found, BadSeed):
        raise UsageError(f"{found.problem}.")
    if post := re.fullmatch(rf"[^#]*({POST_MARK}[0-9a-f]{{16}})\s*", text):
        found = found._replace(url=found.url + post[1])
    if found.route:
        routed = found.url + found.route
        routed = urls.with_known_scheme(connect(), routed) if found.guessed else routed
        if renders(host_of(routed)) or urls.facts(connect(), routed):
            return routed
    return urls.with_known_scheme(connect(), found.url) if found.guessed else found.url


def host_ids(session: Session, names: Iterable[str] | str) -> list[int] | None:
    """Returns the ids of the named hosts, or None, which means all hosts, if none is named."""
    ids = []
    for name in one_or_many(names):
        if has_path(name):
            raise UsageError(f"{without_password(name)} is not a host. To mean its whole site, leave out the path.")
        covered = hosts.ids_named(session, host_name(name) or "")
        if not covered:
            raise UsageError(f"This crawl has no host {name}. To list its hosts, run: sql 'select host from hosts'")
        ids += covered
    return ids or None
