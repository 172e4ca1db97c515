"""Bounds the work of a built-in extractor on one page."""

from ampelopsis.readers.document import PartlyReadError

# Spans and itemref repeat what a page says once, so a small page could give records without end.
MAX_STEPS = 1_000_000
MAX_CHARACTERS = 20_000_000


class Budget:
    """The work that one extractor may still spend on one page."""

    def __init__(self, subject: str, unit: str) -> None:
        self._subject, self._unit = subject, unit
        self._steps = self._characters = 0

    def spend(self, steps: int = 1, characters: int = 0) -> None:
        self._steps += steps
        self._characters += characters
        if self._steps > MAX_STEPS:
            raise PartlyReadError(f"{self._subject} come to over {MAX_STEPS:,} {self._unit}")
        if self._characters > MAX_CHARACTERS:
            raise PartlyReadError(f"{self._subject} come to over {MAX_CHARACTERS:,} characters")
