"""What every command shares: --config and --set, before or after its name."""

import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from ampelopsis.cli.output import terminal
from ampelopsis.config import Config
from ampelopsis.crawl import Crawl
from ampelopsis.errors import UsageError

F = TypeVar("F", bound=Callable[..., Any])

follow_option = click.option("--follow", is_flag=True, help="Stay when the work runs out, and wait for more.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _remember(context: click.Context, parameter: click.Parameter, value: Any) -> None:
    if parameter.name == "set":
        context.meta["set"] = (*context.meta.get("set", ()), *value)
    elif value:
        context.meta["config"] = value


def _remember_temporary(context: click.Context, _: click.Parameter, value: bool) -> None:
    context.meta["temporary"] = value or context.meta.get("temporary")


temporary_option = click.option(
    "--temporary",
    is_flag=True,
    expose_value=False,
    callback=_remember_temporary,
    help="Use a throw-away database, and keep only what -o writes.",
)


def is_temporary() -> bool:
    """Whether this command's crawl is temporary, so that no later one can look at it."""
    return bool(click.get_current_context().meta.get("temporary"))


def settings_options(function: F) -> F:
    """Gives a command --config and --set."""
    shared: dict[str, Any] = {"expose_value": False, "callback": _remember}
    config = click.option("--config", metavar="FILE", help="The ini to read, in place of ampelopsis.ini.", **shared)
    return config(
        click.option("--set", multiple=True, metavar="NAME=VALUE", help="Give a setting.", **shared)(function)
    )


def overrides() -> dict[str, str]:
    """Returns the settings given with --set, by name."""
    found: dict[str, str] = {}
    for pair in click.get_current_context().meta.get("set", ()):
        name, equals, value = pair.partition("=")
        if not equals:
            raise UsageError("--set takes NAME=VALUE, as in: --set delay=1")
        found[name] = f"{found[name]}\n{value}" if name == "extra_header" and name in found else value
    return found


def load_config(**more: str) -> Config:
    """Loads this command's settings, with `more` on top of those from --set."""
    # What loading has to say comes before its result.
    terminal.use_json(overrides().get("log_format", os.environ.get("AMPELOPSIS_LOG_FORMAT")) == "json")
    config = Config.load(click.get_current_context().meta.get("config"), overrides() | more)
    terminal.use_json(config.local.log_format == "json")
    return config


def with_crawl(function: Callable[..., int | None]) -> Callable[..., int | None]:
    """Passes the command its crawl, which connects when it is first used."""

    @settings_options
    @functools.wraps(function)
    def command(**arguments: Any) -> int | None:
        config = load_config()
        # A crawl that keeps nothing cannot know what its alerts have told before.
        with Crawl.temporary(config.overruled("--temporary", alert=None)) if is_temporary() else Crawl(config) as crawl:
            return function(crawl, **arguments)

    return command


def again(*words: str) -> str:
    """Writes a command for the user to paste, with the options that point it at the same crawl as this one."""
    config = click.get_current_context().meta.get("config")
    where = ["--config", config] if config else []
    for name, value in overrides().items():
        if name in ("dsn", "dbpass", "data_dir", "schema", "dbuser", "dbhost", "dbport", "dbname"):
            where += ["--set", f"{name}={'...' if name in ('dsn', 'dbpass') else value}"]
    return terminal.command(*words[:1], *where, *words[1:])
