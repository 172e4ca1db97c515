"""Keeps an answer small enough for a model's context."""

import json
from collections.abc import Iterable
from typing import Any, TypeVar

T = TypeVar("T")

# In characters: of a page's Markdown or a list of results, and of one value in such a list.
MAX_ANSWER = 20_000
MAX_VALUE = 2_000


def shortened(text: str, most: int = MAX_VALUE) -> str:
    """The text, or its start and how much is missing."""
    return text if len(text) <= most else f"{text[:most]}… [{len(text) - most} more characters]"


def size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False))


def fitting(items: Iterable[T], count: int, room: int = MAX_ANSWER) -> tuple[list[T], bool]:
    """The first items, up to `count` and to `room` characters of JSON, and whether there are more."""
    taken: list[T] = []
    for item in items:
        room -= size(item)
        if room < 0 or len(taken) == count:
            return taken, True
        taken.append(item)
    return taken, False


def window(text: str, offset: int) -> str:
    """As much of a text from `offset` as an answer holds. It ends between blocks or lines, where it can."""
    end = offset + MAX_ANSWER
    if end < len(text):
        for gap in ("\n\n", "\n", " "):
            if (place := text.rfind(gap, offset + MAX_ANSWER // 2, end)) >= 0:
                return text[offset : place + len(gap)]
    return text[offset:end]
