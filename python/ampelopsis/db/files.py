"""The SQL that ships with the package."""

import re
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
# Inside the package in a wheel, and at the top of a checkout.
SQL = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent.parent / "sql"


def scripts(folder: str) -> list[str]:
    return [path.read_text("utf-8") for path in sorted((SQL / folder).glob("*.sql"))]


@cache
def queries() -> dict[str, bytes]:
    parts = re.split(r"^-- name: (\w+)\n", "".join(scripts("queries")), flags=re.MULTILINE)
    return {name: text.encode() for name, text in zip(parts[1::2], parts[2::2], strict=True)}
