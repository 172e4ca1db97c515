"""The SQL that ships with the package."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).resolve().parent.parent
# Inside the package in a wheel, and at the top of a checkout.
SQL = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent.parent / "sql"
_PARAMETER = re.compile(r"\$([a-z_]\w*)")


def scripts(folder: str) -> list[str]:
    return [path.read_text("utf-8") for path in sorted((SQL / folder).glob("*.sql"))]


def examples() -> dict[str, str]:
    """The queries in sql/examples/, by name. Each opens with a comment that says what it finds."""
    return {path.stem: path.read_text("utf-8") for path in sorted((SQL / "examples").glob("*.sql"))}


class Query(NamedTuple):
    """A statement as PostgreSQL takes it, and the names that the file gives its $1, $2 and so on."""

    text: bytes
    parameters: list[str]


def _numbered(text: str) -> Query:
    names = list(dict.fromkeys(_PARAMETER.findall(text)))
    return Query(_PARAMETER.sub(lambda found: f"${names.index(found[1]) + 1}", text).encode(), names)


@cache
def queries() -> dict[str, Query]:
    """The statements in sql/queries/. Each follows a line `-- name: NAME`, and writes a parameter as $name."""
    parts = re.split(r"^-- name: (\w+)\n", "".join(scripts("queries")), flags=re.MULTILINE)
    return dict(zip(parts[1::2], map(_numbered, parts[2::2]), strict=True))
