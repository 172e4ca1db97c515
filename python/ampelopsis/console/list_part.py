"""Showing a long list a part at a time."""

from collections.abc import Sequence
from typing import NamedTuple, Self, TypeVar

T = TypeVar("T")


class ListPart(NamedTuple):
    """One part of a list of `total` entries. Parts are numbered from 0."""

    number: int
    size: int
    total: int

    @classmethod
    def nearest(cls, number: int, size: int, total: int) -> Self:
        """The part with this number, or the last one if the list has since become shorter."""
        return cls(min(number, max(total - 1, 0) // size), size, total)

    @property
    def start(self) -> int:
        """How many entries come before it."""
        return self.number * self.size

    @property
    def end(self) -> int:
        """How many entries come before the next part."""
        return min(self.start + self.size, self.total)

    def of(self, entries: Sequence[T]) -> Sequence[T]:
        """This part of the whole list."""
        return entries[self.start : self.end]
