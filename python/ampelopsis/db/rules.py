"""The rules that a crawl remembers."""

from collections.abc import Callable

from psycopg.types.json import Jsonb

from ampelopsis.config import Config
from ampelopsis.config.precedence import Change, changes
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import SPECS, Sections
from ampelopsis.db.session import Session

_SCOPE = ("match_domain", "match_path", "check_external", "instance")


def remembered(session: Session) -> tuple[Sections, Sections]:
    """The rules, and where each was set."""
    _, rules, origins, _ = session.row("rules")
    return rules, origins


def rulebook(session: Session, config: Config, foresee: bool = False) -> Rulebook:
    """The crawl's rules, now or as this command would make them, with the settings that only it knows."""
    epoch, rules, origins, seed_names = session.row("rules")
    if foresee:
        rules, _ = config.over(rules, origins)
    sections = config.unremembered()
    for section, values in rules.items():
        sections[section] = sections.get(section, {}) | {name: values[name] for name in values.keys() & SPECS.keys()}
    return Rulebook(sections, seed_names, epoch)


def update(session: Session, revise: Callable[[Sections, Sections], tuple[Sections, Sections]]) -> list[Change]:
    while True:
        epoch, rules, origins, _ = session.row("rules")
        new_rules, new_origins = revise(rules, origins)
        if (new_rules, new_origins) == (rules, origins):
            return []
        changed = changes(rules, new_rules)
        reasons = sorted({reason for change in changed for reason in SPECS[change.name].reopens})
        rescope = any(change.name in _SCOPE for change in changed)
        if session.value(
            "set_rules",
            epoch,
            Jsonb(new_rules),
            Jsonb(new_origins),
            rescope,
            reasons,
            [change.name for change in changed],
        ):
            return [change for change in changed if change.before != change.after]
