"""`--where`: the user's condition as a query, and the URLs that meet it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

from ampelopsis.db import read_only
from ampelopsis.db.session import Session
from ampelopsis.export import scratch

Wanted = Callable[[str], bool]
"""Tells whether a URL is to be exported."""


def rows_query(view: str, condition: str | None) -> str:
    """Selects the rows of a view that meet a condition."""
    # On a line of its own, since it may end in a comment.
    return f"select * from {view}" + ("" if condition is None else f" where (\n{condition}\n)")


def urls_query(view: str, condition: str) -> str:
    """Selects the URLs of a view that meet a condition, which may also name the columns that only `pages` has."""
    # SQL looks for a name in the innermost query first.
    test = rows_query(f"(select listed.*) {view}", condition)
    return f"select listed.url from {view} listed left join pages on pages.url = listed.url where exists ({test})"


@contextmanager
def selection(session: Session, query: str | None) -> Iterator[Wanted]:
    """Runs a query for URLs, read-only, and keeps them on disk. With no query, every URL is wanted."""
    if query is None:
        yield lambda url: True
        return
    with scratch.tables("create table chosen (url primary key) without rowid") as urls:
        rows = islice(read_only.stream(session, query, as_text=True), 1, None)
        urls.executemany("insert or ignore into chosen values (?)", rows)
        yield lambda url: bool(urls.execute("select 1 from chosen where url = ?", [url]).fetchone())
