"""Reading the arguments of the library's methods."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from ampelopsis.errors import UsageError

T = TypeVar("T")


def read_argument(name: str, read: Callable[..., T], value: Any, *more: Any) -> T:
    """Calls `read` on an argument's value, and turns a ValueError into a UsageError that names the argument."""
    try:
        return read(value, *more)
    except ValueError as error:
        raise UsageError(f"{name} must be {error}, not {value!r}.") from None


def one_or_many(given: Iterable[T]) -> Iterable[T]:
    """Wraps a single value in a list, and leaves any other iterable as it is."""
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [cast(T, given)]
