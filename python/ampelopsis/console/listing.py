"""Long lists: one screenful of rows, and a count that admits it when it has stopped short."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")
ROWS = 50
# Counts are exact up to here. A query counts one more, which tells that there are more.
MOST = 10_000


@dataclass(frozen=True)
class Tally:
    """A count, or a lower bound of one."""

    number: int
    is_exact: bool = True

    @classmethod
    def capped(cls, number: int) -> "Tally":
        """For a count that stopped once it was past MOST."""
        return cls(min(number, MOST), number <= MOST)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.number + other.number, self.is_exact and other.is_exact)

    def __str__(self) -> str:
        return f"{self.number:,}{'' if self.is_exact else '+'}"

    def of(self, noun: str) -> str:
        return f"{self} {noun}{'' if self == Tally(1) else 's'}"


class Screenful(Generic[T]):
    """The rows to show, of those `found` after `skip` others. One more than ROWS means that there is a next page."""

    def __init__(self, found: Sequence[T], skip: int) -> None:
        self.rows, self.skip = found[:ROWS], skip
        self.previous = max(skip - ROWS, 0) if skip else None
        self.next = skip + ROWS if found[ROWS:] else None
