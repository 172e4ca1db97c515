"""Rows as a message for a person: plain text, a line for each column, and no longer than its service takes."""

import re
from typing import NamedTuple

from ampelopsis.db.alerts import UnsentRows
from ampelopsis.text.controls import safe
from ampelopsis.text.figures import counted

MAX_ROWS = 100
MAX_VALUE = 1000
MAX_BODY = 20_000
# What makes a chat service call people, even in plain text.
_MENTION = re.compile(r"(?<![\w/])@(?=(?:everyone|here|channel|all|room)\b)|<(?=[@!][\w&!])", re.IGNORECASE)


class AlertMessage(NamedTuple):
    title: str
    body: str


def compose(name: str, rows: UnsentRows, room: int = MAX_BODY, is_trial: bool = False) -> AlertMessage:
    """Writes as many rows as fit in `room` characters, the title's included, and says what is left out."""
    if is_trial:
        title = f"Test of the alert {name}: {counted(rows.total, 'row')}"
    else:
        title = f"Alert {name}: {counted(rows.total, 'new row')}"
    blocks = [_block(row) for row in rows.first] or ["Its query gives no rows now."]
    room = min(room, MAX_BODY) - len(title) - 2
    for shown in range(len(blocks), 0, -1):
        body = "\n\n".join([*blocks[:shown], *_remainder(rows.total - shown, is_trial)])
        if len(body) <= room:
            return AlertMessage(title, body)
    ending = "".join(f"\n\n{line}" for line in _remainder(rows.total - 1, is_trial))
    return AlertMessage(title, _cut(blocks[0], room - len(ending)) + ending)


def _remainder(number: int, is_trial: bool) -> list[str]:
    return [f"… and {number:,} more{'' if is_trial else ', in the view alerts'}."] if number > 0 else []


def _block(row: list[tuple[str, str | None]]) -> str:
    return "\n".join(f"{_line(column)}: {'(none)' if value is None else _line(value)}" for column, value in row)


def _line(text: str) -> str:
    """On one line, so that a page's text cannot pass for another column or row."""
    return _MENTION.sub("\\g<0>\u200b", safe(" ".join(_cut(text, MAX_VALUE).split())))


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(length - 1, 0)] + "…"
