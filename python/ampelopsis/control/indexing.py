"""Bringing the index up to date for a command that is about to read it."""

import logging
from collections.abc import Callable, Sequence
from pkgutil import resolve_name

from ampelopsis.config import Config, products
from ampelopsis.config.products import PRODUCTS
from ampelopsis.config.settings import Sections
from ampelopsis.db import indexing, query, rules
from ampelopsis.db.lookup import Connect
from ampelopsis.db.session import Session
from ampelopsis.workers import launch
from ampelopsis.workers.worker import Mode

log = logging.getLogger(__name__)


def catch_up(
    connect: Connect, config: Config, names: Sequence[str] = (), progress: Callable[[int], None] | None = None
) -> int:
    """Makes these products, or the usual ones, of all that has been parsed. `progress` is told how many pages are left.

    Returns how many pages waited. A role that may only read changes nothing, so ask `indexing.backlog` afterwards.
    """
    session = connect()
    if not indexing.may_index(session):
        return 0
    _apply_rules(session, config)
    book, as_of = rules.rulebook(session, config), indexing.now(session)
    wanted = products.with_sources(list(names) or products.usual(book.sections, indexing.asked_for(session)))
    if waiting := indexing.backlog(session, wanted, as_of):
        from ampelopsis.workers.supervisor import Supervisor

        for name in wanted:
            resolve_name(PRODUCTS[name].maker).check(book.root)

        def tick() -> None:
            if progress:
                progress(indexing.backlog(connect(), wanted, as_of))

        supervisor = Supervisor(config, Mode(single_action=True, products=wanted, as_of=as_of), lambda: None)
        supervisor.run(launch.index_stages(config, waiting), tick, 0.25)
        query.refresh_statistics(connect())
    return waiting


def _apply_rules(session: Session, config: Config) -> None:
    """Of this command's rules, the crawl takes those on which products depend, and no others."""
    # These two also steer the crawl, which is not for a command that reads.
    names = {name for spec in PRODUCTS.values() for name in spec.settings} - {"obey_nofollow", "cut_traps"}

    def merged(old: Sections, new: Sections) -> Sections:
        sections = {
            section: {name: value for name, value in old.get(section, {}).items() if name not in names}
            | {name: value for name, value in new.get(section, {}).items() if name in names}
            for section in old.keys() | new.keys()
        }
        return {section: named for section, named in sections.items() if named}

    def revise(remembered: Sections, origins: Sections) -> tuple[Sections, Sections]:
        new_rules, new_origins = config.over(remembered, origins)
        return merged(remembered, new_rules), merged(origins, new_origins)

    for change in rules.update(session, revise):
        log.info("%s", change)
