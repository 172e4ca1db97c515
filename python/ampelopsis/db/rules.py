"""The rules that a crawl remembers."""

import math
from collections.abc import Callable
from typing import NamedTuple

from psycopg.types.json import Jsonb

from ampelopsis.config import Config
from ampelopsis.config.precedence import RuleChange, changes
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import SPECS, Sections
from ampelopsis.db import tasks
from ampelopsis.db.session import Session

_SCOPE = ("match_domain", "match_path", "check_external", "instance")


class RulesRow(NamedTuple):
    epoch: int
    rules: Sections
    origins: Sections
    seed_names: dict[str, str]


def _read(session: Session) -> RulesRow:
    return session.records(RulesRow, "rules")[0]


def remembered(session: Session) -> tuple[Sections, Sections]:
    """Returns the stored rules, and where each was set."""
    stored = _read(session)
    return stored.rules, stored.origins


def rulebook(session: Session, config: Config, foresee: bool = False) -> Rulebook:
    """Joins the crawl's rules to this command's local settings; with `foresee`, as if its rules were applied."""
    epoch, rules, origins, seed_names = _read(session)
    if foresee:
        rules, _ = config.over(rules, origins)
    sections = config.unremembered()
    for section, values in rules.items():
        sections[section] = sections.get(section, {}) | {name: values[name] for name in values.keys() & SPECS.keys()}
    return Rulebook(sections, seed_names, epoch, origins)


def update(
    session: Session, revise: Callable[[Sections, Sections], tuple[Sections, Sections]], patience: float = math.inf
) -> list[RuleChange]:
    """Stores what `revise` makes of the rules and their origins, starting over if another command changes them.

    The tasks that judge known URLs again get `patience` seconds each, and workers do what is left of them.
    """
    while True:
        epoch, rules, origins, _ = _read(session)
        new_rules, new_origins = revise(rules, origins)
        if (new_rules, new_origins) == (rules, origins):
            return []
        changed = changes(rules, new_rules)
        reasons = sorted({reason for change in changed for reason in change.reopens})
        rescope = any(change.name in _SCOPE for change in changed)
        started = session.value(
            "set_rules",
            epoch=epoch,
            rules=Jsonb(new_rules),
            origins=Jsonb(new_origins),
            rescope=rescope,
            reasons=reasons,
            changed=[change.name for change in changed],
        )
        if started is not None:
            for task in started:
                tasks.finish(session, task, patience)
            return [change for change in changed if change.before != change.after]
