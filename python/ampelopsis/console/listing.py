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
    def capped(cls, number: int, most: int = MOST) -> "Tally":
        """For a count that stopped once it was past `most`."""
        return cls(min(number, most), number <= most)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.number + other.number, self.is_exact and other.is_exact)

    def __str__(self) -> str:
        return f"{self.number:,}{'' if self.is_exact else '+'}"

    def of(self, noun: str) -> str:
        return f"{self} {noun}{'' if self == Tally(1) else 's'}"


class Screenful(Generic[T]):
    """The rows to show, of those `found` after `skip` others. More than `size` of them means that there is a next page.

    The address has `skip` in `field`, so that the lists of one screen are paged apart.
    """

    def __init__(
        self, found: Sequence[T], skip: int, total: Tally | None = None, size: int = ROWS, field: str = "skip"
    ) -> None:
        self.rows, self.skip, self.total, self.field = found[:size], skip, total, field
        self.previous = max(skip - size, 0) if skip else None
        self.next = skip + size if len(found) > size else None

    @staticmethod
    def of(entries: Sequence[T], skip: int, size: int = ROWS, field: str = "skip") -> "Screenful[T]":
        """For a list that is at hand whole."""
        skip = within(len(entries), skip, size)
        return Screenful(entries[skip : skip + size + 1], skip, Tally(len(entries)), size, field)


def within(total: int, skip: int, size: int = ROWS) -> int:
    """How many entries to skip: as asked, or to the last page if the list has since become shorter."""
    return skip if skip < total else max(total - 1, 0) // size * size
