"""Where settings come from, and how they combine with what a crawl remembers."""

import difflib
import json
import logging
import os
import socket
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ampelopsis.config import hooks, ini, values
from ampelopsis.config.ini import INI, canonical_name
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import ROOT, SPECS, Sections, Settings, kind_of
from ampelopsis.errors import UsageError
from ampelopsis.model import SiteFolder

log = logging.getLogger(__name__)

# The original ampelopsis had these. They tune machinery that this one does not have.
IGNORED = (
    *("*_notification_threshold", "notification_relay", "healthcheck_*", "*_high_mark", "*_low_mark"),
    *("volume_threshold", "compress_backoff", "server_*", "own_max_num_conn", "compress_threshold"),
    *("no_compress_threshold", "storage_alternative"),
)
# The settings that say where a crawl is kept, and which machines work on it.
_PLACE = ("data_dir", "dsn", "dbuser", "dbpass", "dbhost", "dbport", "dbname", "schema", "body_store", "instance")
_NOT_SETTINGS = ("config", "checkout", "program", "console_token")


@dataclass(frozen=True)
class RuleChange:
    """A rule whose value has changed. As a string, it is a sentence for the user."""

    section: str
    name: str
    before: Any
    after: Any

    @property
    def reopens(self) -> tuple[str, ...]:
        """The reasons for which URLs must be judged again."""
        if self.name == "extract":
            from ampelopsis.readers.extractors import reads_json

            return ("mime_type",) if reads_json(self.after) and not reads_json(self.before) else ()
        return SPECS[self.name].reopens

    def __str__(self) -> str:
        where = f" for {self.section}" if self.section else ""
        if self.name == "extract":
            return "The extractors have changed. Pages that are already stored get the new ones from reparse."
        said = f"{self.name}{where} is now {show(self.name, self.after)} (was {show(self.name, self.before)})."
        rereads = self.name in ("assets", "parser") and self.after
        return f"{said} Pages that are already stored get it from reparse." if rereads else said


@dataclass
class Config:
    """The settings given to this command, and where each came from."""

    values: Sections = field(default_factory=dict)
    origins: Sections = field(default_factory=dict)
    ini: Path | None = None
    # The user's functions, by the labels that stand for them in `values`.
    code: dict[str, hooks.Source | hooks.Function] = field(default_factory=dict)
    # A built site that stands in for its host. No setting names one, so no stored crawl can.
    site_folder: SiteFolder | None = None
    _ignored: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, path: str | Path | None = None, overrides: Mapping[str, Any] = {}, origin: str = "--set") -> "Config":
        """Reads the ini, then the environment, then `overrides`. A later source wins."""
        config = cls(ini=ini.find(path))
        if config.ini:
            for section, name, text in ini.read(config.ini):
                config._set(section, name, text, str(config.ini), config.ini.parent)
        for variable, text in sorted(os.environ.items()):
            name = variable.removeprefix("AMPELOPSIS_").lower()
            if variable.startswith("AMPELOPSIS_") and name not in _NOT_SETTINGS:
                config._set(ROOT, name, text, variable, Path.cwd())
        for name, value in overrides.items():
            if callable(value):
                config._set(ROOT, name, "python:function", origin, Path.cwd())
                label = config.values[ROOT][canonical_name(name)] = hooks.label_of(value)
                del config.code["python:function"]
                config.code[label] = value
            else:
                config._set(ROOT, name, _as_text(value), origin, Path.cwd())
        if config._ignored:
            log.info("These settings of the original ampelopsis have no effect here: %s.", ", ".join(config._ignored))
        home = config.ini.parent if config.ini else Path.cwd()
        config.values.setdefault(ROOT, {}).setdefault("data_dir", str(home / SPECS["data_dir"].default))
        return config

    @classmethod
    def of_extractors(cls, content: str, origin: str) -> "Config":
        """Reads text in the form of an ini that has only extractors, and so can name no file and no code."""
        config = cls()
        for section, name, text in ini.parse(content, origin):
            if (section, canonical_name(name)) != (ROOT, "extract"):
                raise UsageError(f"{origin}: only [extract:NAME] sections can be tried here. Take the others out.")
            config._set(section, name, text, origin, Path.cwd())
        return config

    def _set(self, section: str, name: str, text: str, origin: str, folder: Path) -> None:
        name = canonical_name(name)
        if name == "comp_param":  # The original's name for it. There any text is true.
            name, text = "learn_params", str(text.strip().lower() not in ("", "0", "false", "no", "off"))
        if any(fnmatchcase(name, pattern) for pattern in IGNORED):
            self._ignored.append(name)
            return
        where = f"{origin}, [host:{section}]" if section else origin
        spec = SPECS[known_name(name, where)]
        if section and not spec.per_host:
            raise UsageError(f"{where}: {name} holds for the whole crawl. Move it to [root].")
        if name == "robots_file" and text and not section:
            raise UsageError(
                f"{where}: robots_file stands in for one site's robots.txt. Put it in a [host:NAME] section."
            )
        if "%%" in text:
            log.warning("%s: %s holds %%%%, which is read as two characters. Write %% for one.", where, name)
        try:
            value = read_setting(name, text)
        except values.SectionError as error:
            raise UsageError(f"{where}, {error}.") from None
        except ValueError as error:
            raise UsageError(f"{where}: {error}") from None
        if value and spec.read in (values.path, values.file, values.store) and not value.startswith("s3://"):
            value = os.path.abspath(folder / value)
            if spec.read is values.file and not (os.path.isfile(value) and os.access(value, os.R_OK)):
                raise UsageError(f"{where}: {name} names {value}, which is not a file that can be read.")
        if value and spec.read is values.model and (value.startswith(".") or os.path.isdir(folder / value)):
            value = os.path.abspath(folder / value)
        if value and spec.read in (values.code, values.order) and ":" in value:
            value = self._add_code(value, folder, f"{where}: {name}")
        if value and name == "extract":
            _check_extractors(value, where)
        if value and isinstance(value, dict):  # Named sections add up.
            value = (self.values.get(ROOT, {}).get(name) or {}) | value
        self.values.setdefault(section, {})[name] = list(value) if isinstance(value, tuple) else value
        self.origins.setdefault(section, {})[name] = origin

    def _add_code(self, text: str, folder: Path, where: str) -> str:
        place, _, name = text.rpartition(":")
        if place.endswith(".py"):
            place = os.path.abspath(folder / Path(place).expanduser())
            if not os.path.isfile(place):
                raise UsageError(f"{where} names {place}, which is not a file.")
        source = hooks.Source(place, name, str(folder))
        if self.code.setdefault(source.label, source)[:2] != source[:2]:  # type: ignore[index]
            raise UsageError(f"{where}: another file has the name {Path(place).name} too. Rename one.")
        return source.label

    def functions(self, rules: Rulebook, setting: str) -> dict[str, hooks.Function]:
        """Loads the user's functions that the crawl has for a setting, by label."""
        labels = {label for named in rules.sections.values() if ":" in (label := named.get(setting) or "")}
        if missing := labels - self.code.keys():
            raise UsageError(
                f"This crawl uses {setting} = {min(missing)}, and code is never loaded on the database's word. "
                f"Set it here too, or drop it with: config --unset {setting}"
            )
        return {label: hooks.load(self.code[label]) for label in labels}

    @property
    def local(self) -> Settings:
        """The settings in [root], without the rules that the crawl remembers. They are enough to find its database."""
        return Settings(**self.values[ROOT])

    @property
    def _ini_tag(self) -> str | None:
        """How the crawl remembers this ini. It stays the same when a folder with an embedded crawl moves."""
        if self.ini is None:
            return None
        if not self.local.is_embedded:
            return f"{self.ini} on {socket.gethostname()}"
        return INI if self.ini == Path(self.local.data_dir).parent / INI else str(self.ini)

    def overruled(self, origin: str, **fixed: Any) -> "Config":
        """Returns a copy in which these values hold for every host. None stands for a setting's default."""
        values, origins = (
            {title: {key: each for key, each in named.items() if key not in fixed} for title, named in part.items()}
            for part in (self.values, self.origins)
        )
        for name, value in fixed.items():
            if value is not None:
                values.setdefault(ROOT, {})[name], origins.setdefault(ROOT, {})[name] = value, origin
        return replace(self, values=values, origins=origins)

    def with_root(self, origin: str, given: Mapping[str, Any]) -> "Config":
        """Returns a copy with these values in [root]. The sections of hosts keep their own."""
        return replace(
            self,
            values=self.values | {ROOT: self.values[ROOT] | dict(given)},
            origins=self.origins | {ROOT: self.origins.get(ROOT, {}) | dict.fromkeys(given, origin)},
        )

    def without_root(self, names: Collection[str]) -> "Config":
        """Returns a copy whose [root] lacks these settings, so that what the crawl remembers of them holds."""
        values, origins = (
            part | {ROOT: {name: each for name, each in part.get(ROOT, {}).items() if name not in names}}
            for part in (self.values, self.origins)
        )
        return replace(self, values=values, origins=origins)

    def moved_to(self, folder: Path) -> "Config":
        """Returns a copy for a crawl that is kept wholly in this folder, wherever these settings would keep it."""
        return self.overruled("--temporary", **dict.fromkeys(_PLACE) | {"data_dir": str(folder)})

    def unremembered(self) -> Sections:
        """Returns the settings that a crawl never stores, such as logins and this machine's own."""
        return {
            section: {name: value for name, value in given.items() if kind_of(section, name) != "rule"}
            for section, given in self.values.items()
        }

    def over(self, rules: Sections, origins: Sections) -> tuple[Sections, Sections]:
        """Lays these settings over a crawl's `rules` and `origins`, and returns what the crawl should now store."""
        new_rules: Sections = {}
        new_origins: Sections = {}
        tag = self._ini_tag
        for section, name, origin in _flat(origins):
            if origin != tag:
                new_origins.setdefault(section, {})[name] = origin
                if name in rules.get(section, {}):
                    new_rules.setdefault(section, {})[name] = rules[section][name]
        for section, name, origin in _flat(self.origins):
            value, kind = self.values[section][name], kind_of(section, name)
            if kind == "rule":
                new_rules.setdefault(section, {})[name] = value
            if kind == "rule" or (kind == "login" and value):
                new_origins.setdefault(section, {})[name] = tag if origin == str(self.ini) else origin
        return new_rules, new_origins

    def disagreements(self, rules: Rulebook) -> Iterator[str]:
        """Yields a sentence for each rule that this command was given, and that the crawl now has otherwise."""
        for section, name, origin in _flat(self.origins):
            given, actual = self.values[section][name], rules.sections.get(section, {}).get(name, SPECS[name].default)
            if kind_of(section, name) == "rule" and given != actual and (given or actual):
                where = f" for {section}" if section else ""
                yield (
                    f"Another command has set {name}{where} to {show(name, actual)}, and {origin} says "
                    f"{show(name, given)}. This worker follows the crawl."
                )

    def require_logins(self, origins: Sections) -> None:
        """Raises UsageError if the crawl uses a login that these settings lack."""
        for section, name, origin in _flat(origins):
            if SPECS[name].kind == "login" and not self.values.get(section, {}).get(name):
                where = f" for {section}" if section else ""
                raise UsageError(
                    f"This crawl uses {name}{where} (set by {origin}), and logins are never stored. "
                    f"Set it here too, or drop it with: config --unset {name}"
                )


def changes(old: Sections, new: Sections) -> list[RuleChange]:
    """Lists the rules that were added, removed or changed."""
    found = []
    for section, name in sorted({(section, name) for rules in (old, new) for section, name, _ in _flat(rules)}):
        if (
            name not in old.get(section, {})
            or name not in new.get(section, {})
            or old[section][name] != new[section][name]
        ):
            before, after = (
                rules.get(section, {}).get(name, rules.get(ROOT, {}).get(name, SPECS[name].default))
                for rules in (old, new)
            )
            found.append(RuleChange(section, name, before, after))
    return found


def read_setting(name: str, text: str) -> Any:
    """Reads a setting's value as typed; blank is its default. Raises ValueError with what it must be."""
    spec = SPECS[name]
    try:
        return spec.read(text.strip()) if text.strip() or spec.read is values.boolean else spec.default
    except values.SectionError:
        raise
    except ValueError as error:
        got = "" if spec.kind in ("login", "secret") or "@" in text else f", not {text!r}"
        raise ValueError(f"{name} must be {error}{got}.") from None


def show(name: str, value: Any) -> str:
    """Writes a value as a user would, or hides it if it may hold a password."""
    if value is None or value in ([], ()):
        return "unset"
    if SPECS[name].kind in ("login", "secret") and SPECS[name].read is not values.file:
        return "(hidden)"
    if isinstance(value, float):
        return f"{value:.10g}"
    return " ".join(value) if isinstance(value, list | dict) else _as_text(value)


def known_name(name: str, where: str) -> str:
    """Returns the name if there is such a setting, and else raises UsageError with the nearest."""
    if name not in SPECS:
        nearest = difflib.get_close_matches(name, SPECS, n=1, cutoff=0)[0]
        raise UsageError(f"{where}: there is no setting {name!r}. Did you mean {nearest}?")
    return name


def _check_extractors(extractors: dict[str, dict[str, str]], where: str) -> None:
    from ampelopsis.readers.extractors import KEYWORDS, Extractor
    from ampelopsis.readers.field_types import TYPES
    from ampelopsis.readers.fields import unknown_type

    for name, section in extractors.items():
        for key in (key for key in section if key.lower() == "match"):
            try:
                values.regex(section[key])
            except ValueError as error:
                raise UsageError(f"{where}, [extract:{name}]: match must be {error}.") from None
        try:
            Extractor(name, section)
        except ValueError as error:
            raise UsageError(f"{where}, [extract:{name}]: {error}.") from None
        for key in section:
            if word := unknown_type(key):
                problem = f"{word} is no type, so {key!r} is the name of a text field"
                log.warning("%s, [extract:%s]: %s. The types are: %s.", where, name, problem, ", ".join(TYPES))
            elif key.startswith("@") and key.lower() not in KEYWORDS:
                problem = f"{key} is taken as the name of a field"
                log.warning("%s, [extract:%s]: %s. The keywords are: %s.", where, name, problem, ", ".join(KEYWORDS))


def _flat(sections: Sections) -> Iterator[tuple[str, str, Any]]:
    return ((section, name, value) for section, named in sections.items() for name, value in named.items())


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:f}"
    if isinstance(value, Mapping):
        return json.dumps(value)
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}"
    if isinstance(value, list | tuple):
        return "\n".join(map(str, value))
    return "" if value is None else str(value)
