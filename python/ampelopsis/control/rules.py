"""Making a crawl remember and forget rules."""

import logging
import math

from ampelopsis.config import Config
from ampelopsis.config.ini import canonical_name
from ampelopsis.config.precedence import RuleChange, known_name
from ampelopsis.config.settings import ROOT, Sections
from ampelopsis.db import item_views, rules, status
from ampelopsis.db.lookup import Connect
from ampelopsis.db.session import Session
from ampelopsis.store import relocate
from ampelopsis.web.urls import host_name

log = logging.getLogger(__name__)


def apply(session: Session, config: Config, patience: float = math.inf) -> list[RuleChange]:
    """Stores the rules among these settings, and returns what changed. Unless the crawl is new, it logs that too."""
    is_new = status.counters(session).outlook == "unseeded" and not rules.remembered(session)[1]
    changed = rules.update(session, config.over, patience)
    for change in changed:
        if not is_new:
            log.info("%s", change)
        if change.name == "body_store" and change.after:
            relocate.adopt(session, change.after)
    item_views.update(session, config.values.get(ROOT, {}).get("extract"))
    return changed


def forget(connect: Connect, name: str, host: str | None) -> bool:
    """Removes a rule or a login, everywhere or for one host. Returns whether the crawl had it."""
    name = known_name(canonical_name(name), "--unset")
    section = host and host_name(host)

    def without(sections: Sections) -> Sections:
        kept = {
            title: {key: value for key, value in named.items() if key != name or section not in (None, title)}
            for title, named in sections.items()
        }
        return {title: named for title, named in kept.items() if named}

    _, origins = rules.remembered(connect())
    for change in rules.update(connect(), lambda values, sources: (without(values), without(sources))):
        log.info("%s", change)
    item_views.update(connect())
    return without(origins) != origins
