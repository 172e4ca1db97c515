"""Carries a parser that a script or a notebook defines to workers that cannot import it.

cloudpickle takes along only what the parser's code refers to. But a link or a seed may name any function beside it.
"""

import inspect
import io
import pickle
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cloudpickle

from ampelopsis.config import Config
from ampelopsis.config.hooks import NEIGHBOURS, Function
from ampelopsis.errors import UsageError

# A function that refers to more data than this is not taken along on the mere chance that it is named.
MAX_NEIGHBOUR_BYTES = 10_000_000


class _Limited(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MAX_NEIGHBOUR_BYTES:
            raise ValueError(f"it refers to over {MAX_NEIGHBOUR_BYTES:,} bytes of data")
        return super().write(data)


def for_pickling(config: Config) -> Config:
    """Returns a copy that is good only for pickling, and unpickles as the settings with their functions."""
    code: dict[str, Any] = {label: _Carried(each) if callable(each) else each for label, each in config.code.items()}
    return replace(config, code=code)


class _Carried:
    """It unpickles as the function, with its neighbours where `hooks.beside` looks for them."""

    def __init__(self, function: Function) -> None:
        self._function = function

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            pickled = cloudpickle.dumps(self._function)
        except Exception as error:
            name = getattr(self._function, "__name__", "your function")
            raise UsageError(
                f"{name} cannot be sent to the worker processes: {error}. "
                "Have it open files and connections itself, and not refer to the Crawl."
            ) from None
        return _restore, (pickled, _neighbours(self._function))


def _neighbours(function: Function) -> dict[str, bytes | str]:
    """Each function of the main module that takes a page, pickled apart; or why it cannot be."""
    found: dict[str, bytes | str] = {}
    if inspect.isfunction(function) and function.__module__ == "__main__":
        for name, each in function.__globals__.copy().items():
            if inspect.isfunction(each) and each.__module__ == "__main__" and _takes_one_argument(each):
                try:
                    cloudpickle.dump(each, file := _Limited())
                    found[name] = file.getvalue()
                except Exception as error:
                    found[name] = str(error)
    return found


def _takes_one_argument(function: Function) -> bool:
    with suppress(TypeError, ValueError):
        inspect.signature(function).bind(None)
        return True
    return False


def _restore(pickled: bytes, neighbours: dict[str, bytes | str]) -> Function:
    function: Function = pickle.loads(pickled)
    if neighbours:
        function.__globals__[NEIGHBOURS] = neighbours
    return function
