"""The queue of the index stage. sql/routines/83_index.sql says how it works."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ampelopsis.config import products
from ampelopsis.config.products import PRODUCTS
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db.records.indexing import Made
from ampelopsis.db.records.parsing import StoredFetch
from ampelopsis.db.session import Session


class IndexPage(NamedTuple):
    """A page in a job: what its product would be made from now, and what its last result was made from and by."""

    host_id: int
    url_id: int
    url: str
    source: int | None
    made_source: int | None
    made_recipe: int | None


class IndexJob(NamedTuple):
    id: int
    product: str
    recipe: str
    # Three workers have died on its one page.
    is_fatal: bool
    pages: list[IndexPage]


def may_index(session: Session) -> bool:
    """False for a role that can only read, and on a standby."""
    return bool(session.value("may_index"))


def now(session: Session) -> datetime:
    """By the database's clock."""
    moment: datetime = session.value("database_time")
    return moment


def want(session: Session, name: str, rules: Rulebook) -> None:
    """Asks for a product as today's code and these rules make it. From then on the crawl keeps it informed."""
    recipe = products.recipe(name, rules.sections)
    session.run("want_product", product=name, made_from=PRODUCTS[name].made_from, recipe=recipe, epoch=rules.epoch)


def asked_for(session: Session) -> list[str]:
    """The products that anybody has ever asked for."""
    return [name for (name,) in session.rows("products_asked_for")]


def backlog(session: Session, names: Sequence[str] | None = None, as_of: datetime | None = None) -> int:
    """About how many pages wait for these products, or else for `content` and any other that has been asked for.

    It is 0 just when all are up to date with the pages as they were parsed by `as_of`, or by now.
    """
    rules, pages, wanted = session.row("index_backlog", as_of=as_of)
    behind: dict[str | None, int] = {None: 0}
    for name in products.with_sources(["content", *wanted] if names is None else list(names)):
        recipe, waiting = wanted.get(name, (None, 0))
        is_current = recipe == products.recipe(name, rules)
        behind[name] = behind[PRODUCTS[name].made_from] + waiting if is_current else pages or int(recipe is not None)
    return min(max(behind.values()), pages or 1)


def apply_removals(session: Session, names: Sequence[str] | None = None) -> None:
    """Deletes what these products, or all, hold of pages that have gone."""
    while session.value("apply_removal", products=None if names is None else list(names)):
        pass


def claim(session: Session, worker: int, names: Sequence[str], as_of: datetime | None) -> IndexJob | None:
    """Claims a job of the first of these products that has one."""
    job = session.value("claim_index_job", worker=worker, products=list(names), as_of=as_of)
    return job and IndexJob(**job | {"pages": [IndexPage(**page) for page in job["pages"] or ()]})


def finish(session: Session, worker: int, job: int, recipe: str, made: list[Made]) -> set[int] | None:
    """Ends a job, within a transaction. Returns the URL ids whose results to store, or None if `recipe` is outdated."""
    ids = session.call("finish_index_job", worker=worker, job=job, recipe=recipe, made=made).json()
    return None if ids is None else set(ids)


def current_fetches(session: Session, pages: Sequence[IndexPage]) -> dict[int, StoredFetch]:
    """The pages' current responses with their compressed bodies, by URL id."""
    keys = {"host_ids": [page.host_id for page in pages], "url_ids": [page.url_id for page in pages]}
    return {each.url_id: each for each in session.records(StoredFetch, "current_fetches", **keys)}
