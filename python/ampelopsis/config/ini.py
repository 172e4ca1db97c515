"""Finding and reading ampelopsis.ini."""

import configparser
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ampelopsis.config.settings import ROOT
from ampelopsis.errors import UsageError
from ampelopsis.text.quotes import unquoted
from ampelopsis.web.urls import has_path, host_name

INI = "ampelopsis.ini"
_QUOTED_OR_REMARK = re.compile(r"""("[^"\n]*"|'[^'\n]*')|(?:^|[ \t]+)[#;](?:[ \t].*)?$""", re.MULTILINE)
# Any text may be part of these.
_AS_TYPED = ("dsn", "dbpass", "basic_auth", "extra_header", "user_agent", "login_password", "login_fields")


def canonical_name(name: str) -> str:
    """Spells a setting's name in lower case, with underscores."""
    return re.sub(r"[-\s]+", "_", name.strip().lower())


def _value(text: str) -> str:
    return _QUOTED_OR_REMARK.sub(r"\1", text)


def _section_value(key: str, text: str) -> str:
    """A query stays as it was typed, `notify` keeps its lines, and any other value becomes one line."""
    if key.lower() == "query":
        return text
    return _value(text) if key.lower() == "notify" else " ".join(_value(text).split())


def find(path: str | Path | None) -> Path | None:
    """Returns the ini to read: `path`, AMPELOPSIS_CONFIG, or the one in this folder or in the checkout."""
    if named := path or os.environ.get("AMPELOPSIS_CONFIG"):
        return Path(named).expanduser().resolve()
    folders = [Path.cwd(), *map(Path, filter(None, [os.environ.get("AMPELOPSIS_CHECKOUT")]))]
    return next((folder.resolve() / INI for folder in folders if (folder / INI).exists()), None)


def read(path: Path) -> Iterator[tuple[str, str, str]]:
    """As `parse`, for a file."""
    from ampelopsis.text.decoding import read_text

    return parse(read_text(path), str(path))


def parse(content: str, origin: str) -> Iterator[tuple[str, str, str]]:
    """Yields section, name and text. No error quotes a line, which may hold a password."""
    parser = configparser.ConfigParser(interpolation=None, default_section="\0")
    parser.optionxform = str  # type: ignore[assignment,method-assign]  # The names of extracted fields keep their case.
    try:
        parser.read_string(content)
    except configparser.MissingSectionHeaderError as error:
        raise UsageError(
            f"{origin}, line {error.lineno}: put [root] above it, or # before it if it is a remark."
        ) from None
    except configparser.ParsingError as error:
        numbers = ", ".join(str(number) for number, _ in error.errors)
        raise UsageError(f"{origin}, line {numbers}: write name = value, or put # before a remark.") from None
    except configparser.DuplicateOptionError as error:
        raise UsageError(f"{origin}, line {error.lineno}: {error.option} is set twice. Keep one.") from None
    except configparser.DuplicateSectionError as error:
        raise UsageError(f"{origin}, line {error.lineno}: [{error.section}] appears twice. Join the two.") from None

    for title in parser.sections():
        kind, _, rest = (part.strip() for part in title.partition(":"))
        if kind.lower() in ("root", "default") and not rest:
            section = ROOT
        elif kind.lower() == "host" and not has_path(rest) and (host := host_name(rest)):
            section = host
        elif kind.lower() == "extract" and rest:
            keys = {key: unquoted(" ".join(_value(text).split("\n")).strip()) for key, text in parser.items(title)}
            yield ROOT, "extract", json.dumps({rest: keys})
            continue
        elif kind.lower() in ("check", "alert") and rest:
            keys = {key: _section_value(key, text) for key, text in parser.items(title)}
            yield ROOT, kind.lower(), json.dumps({rest: keys})
            continue
        else:
            raise UsageError(
                f"{origin}: [{title}] is not a section. Use [root], [host:NAME] with a host name, [extract:NAME], "
                "[check:NAME] or [alert:NAME]."
            )
        names = [canonical_name(name) for name in parser.options(title)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise UsageError(f"{origin}, [{title}]: {twice[0]} is set twice. Keep one.")
        for name, text in parser.items(title):
            yield section, name, text if canonical_name(name) in _AS_TYPED else _value(text)
