"""Characters that do more than show."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """Escapes the characters that could control a terminal or reorder its text."""
    return _CONTROL.sub(lambda char: char[0].encode("unicode_escape").decode(), text)
