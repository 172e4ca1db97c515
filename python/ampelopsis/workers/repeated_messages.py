"""Keeps a log readable when thousands of hosts have the same thing to say."""

import logging
from collections import Counter
from time import monotonic

log = logging.getLogger(__name__)

# Of each kind of message, this many are printed. The rest are counted, and summed up this often.
PRINTED = 5
SUMMARY_SECONDS = 30.0


class RepeatedMessages:
    """Logs workers' messages. Those made from one format string are of one kind."""

    def __init__(self) -> None:
        self._printed: Counter[str] = Counter()
        # For each kind: how many went unprinted, and the level and text of the last.
        self._held: dict[str, tuple[int, int, str]] = {}
        self._summary_at = monotonic() + SUMMARY_SECONDS
        self._last: tuple[str, float] = "", 0.0

    def add(self, level: int, kind: str, text: str) -> None:
        (last, when), self._last = self._last, (text, monotonic())
        if text == last and monotonic() < when + 1:  # Several workers often say the same at once.
            return
        if kind == "%s":
            kind = text
        if self._printed[kind] < PRINTED:
            self._printed[kind] += 1
            log.log(level, "%s", text)
        else:
            self._held[kind] = self._held.get(kind, (0,))[0] + 1, level, text

    def sum_up(self, final: bool = False) -> None:
        """Logs the counts if it is time to. A kind that has fallen silent is printed in full again."""
        if not final and monotonic() < self._summary_at:
            return
        for number, level, text in self._held.values():
            log.log(level, "%s", text if number == 1 else f"{number:,} more messages like this one: {text}")
        self._printed = Counter(dict.fromkeys(self._held, PRINTED))
        self._held, self._summary_at = {}, monotonic() + SUMMARY_SECONDS
