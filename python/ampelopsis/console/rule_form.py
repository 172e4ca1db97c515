"""The form for a crawl's usual rules: what each field shows, and what a filled form comes to.

The console's own settings win over what the crawl remembers at each Start, as any command's do. So a rule from the ini
or the environment, which would come back, cannot be changed here. One from --set can: the console then gives it up.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ampelopsis.config import Config
from ampelopsis.config.precedence import RuleChange, read_setting, show
from ampelopsis.config.settings import ROOT, SPECS, Sections
from ampelopsis.console.context import Console, RequestContext
from ampelopsis.control import rules as rule_changes
from ampelopsis.crawl import Crawl
from ampelopsis.db import rules
from ampelopsis.errors import NoCrawlError, UsageError
from ampelopsis.workers.launch import check_browser

# No form reaches any other setting, so none can name code, a path or a secret.
LABELS = {
    "page_limit": "Page limit",
    "max_depth": "Depth",
    "delay": "Delay",
    "render": "Rendering",
    "url_blacklist_rx": "Exclude",
    "url_whitelist_rx": "Follow only",
    "match_path": "Stay under the folder",
}
# Where the crawl remembers that a rule was set.
ORIGIN = "the console"
# How long a form waits while known URLs are judged again, before it leaves the rest to the crawl.
PATIENCE = 2
_ARGUMENT = "--set"


class RuleField(NamedTuple):
    """One rule, as the form shows it."""

    name: str
    label: str
    help: str
    # The value in force, and where that was set, unless it is the default.
    text: str
    origin: str | None
    # Whether this console was given it, and whether by the ini or the environment.
    is_given: bool
    is_locked: bool
    # What the crawl goes by until the console's settings are applied, if that is something else.
    until_applied: str | None
    # How many sections of hosts have a value of their own.
    sections: int


class RefusedRulesError(UsageError):
    """What is wrong with a form, by field."""

    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__(f"Nothing was changed. {' '.join(problems.values())}")
        self.problems = problems


def problems_in(error: Exception | None) -> dict[str, str]:
    """What an error says of single fields."""
    return error.problems if isinstance(error, RefusedRulesError) else {}


def remembered(console: Console) -> tuple[Sections, Sections]:
    """The crawl's rules and their origins, which are empty until there is a crawl."""
    try:
        with console.reading() as crawl:
            return rules.remembered(crawl.connect())
    except NoCrawlError:
        return {}, {}


def _is_locked(config: Config, name: str) -> bool:
    return config.origins.get(ROOT, {}).get(name) not in (None, _ARGUMENT)


def fields(config: Config, stored: Sections, stored_origins: Sections) -> list[RuleField]:
    """The form's fields, with the values that the command `config` would list."""
    sections, origins = config.over(stored, stored_origins)
    found = []
    for name, label in LABELS.items():
        spec, given = SPECS[name], config.origins.get(ROOT, {}).get(name)
        value, was = (each.get(ROOT, {}).get(name, spec.default) for each in (sections, stored))
        found.append(
            RuleField(
                name,
                label,
                spec.help,
                text="" if value is None or value is False else show(name, value),
                origin=given or origins.get(ROOT, {}).get(name),
                is_given=bool(given),
                is_locked=_is_locked(config, name),
                until_applied=show(name, was) if stored_origins and was != value else None,
                sections=sum(name in named for title, named in sections.items() if title != ROOT),
            )
        )
    return found


def edited(context: RequestContext) -> dict[str, str]:
    """The text of the fields that the user changed. The others must not undo what was set since the form was shown."""
    return {name: context.text(name) for name in LABELS if context.text(name) != context.text(f"{name}_was")}


def read(console: Console, typed: Mapping[str, str]) -> dict[str, Any]:
    """Reads edited fields as the command line would. Raises UsageError unless all of them can be stored."""
    config, given, problems = console.config, {}, {}
    if console.ini_has_changed:
        raise UsageError("Nothing was changed. The ini has been edited: start the console again, so that it reads it.")
    for name, text in typed.items():
        try:
            if _is_locked(config, name):
                raise UsageError(f"{config.origins[ROOT][name]} sets {name}, and would put it back. Change it there.")
            given[name] = read_setting(name, text)
            if name == "render" and given[name] != "never":
                check_browser(config)
        except (ValueError, UsageError) as error:
            problems[name] = str(error)
    if problems:
        raise RefusedRulesError(problems)
    return given


def store(console: Console, crawl: Crawl, given: Mapping[str, Any]) -> list[RuleChange]:
    """Makes the crawl remember these rules and the console's own, all at once. Running workers follow them."""
    overruled = given.keys() & console.config.origins.get(ROOT, {}).keys()
    was_running = console.runner.running
    if overruled:
        # The child has the old --set too, and may be about to apply it.
        console.runner.stop()
    try:
        changed = rule_changes.apply(crawl.connect(create=True), console.config.with_root(ORIGIN, given), PATIENCE)
        console.give_up(overruled)
        crawl.config = console.config
    finally:
        if was_running:
            console.runner.start()
    return changed
