"""An extractor's fields: how their keys are written, and the record that they make of a row."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ampelopsis.readers import field_types
from ampelopsis.readers.field_types import TYPES, PageContext

# In characters, of the text of a value that could not be read.
MAX_REPORTED = 500

_TYPED = re.compile(r"(.*\S)\s+as\s+(\w+)\s*(\[\])?", re.IGNORECASE | re.DOTALL)


class Field(NamedTuple):
    name: str
    type: str = "text"
    # Whether it is a list of all matches.
    many: bool = False


class UnreadValue(NamedTuple):
    """A value that is null because it could not be read as its field's type."""

    field: str
    text: str
    problem: str


class TypedRecord(dict[str, Any]):
    """A row's values by their fields' names."""

    def __init__(self) -> None:
        self.unread: list[UnreadValue] = []

    def add(self, field: Field, found: Sequence[Any], context: PageContext) -> None:
        values = [self._value(field, match, context) for match in found]
        self[field.name] = values if field.many else values[0] if values else None

    def _value(self, field: Field, match: Any, context: PageContext) -> Any:
        try:
            return TYPES[field.type](match, context)
        except ValueError as error:
            text = " ".join(field_types.written(match).split())[:MAX_REPORTED]
            self.unread.append(UnreadValue(field.name, text, f"it {error}"))
            return None

    @property
    def is_empty(self) -> bool:
        return not self.unread and all(value is None or value == [] for value in self.values())


def field_of(key: str) -> Field:
    """Reads `name`, `name[]`, `name as number` or `name[] as number`. Any other word after "as" is part of the name."""
    typed = _TYPED.fullmatch(key)
    if typed and typed[2].lower() in TYPES:
        return field_of(typed[1] + (typed[3] or ""))._replace(type=typed[2].lower())
    return Field(key.removesuffix("[]").rstrip(), many=key.endswith("[]"))


def unknown_type(key: str) -> str | None:
    """The word after "as" in a key, if it is no type."""
    typed = _TYPED.fullmatch(key)
    return typed[2] if typed and typed[2].lower() not in TYPES else None
