"""Loading the user's own functions. The crawl stores only their labels; the code comes from this command's settings."""

import importlib
import importlib.util
import inspect
import marshal
import pickle
import sys
import traceback
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from ampelopsis.config import own_modules
from ampelopsis.errors import UsageError

Function = Callable[..., Any]
# Among the globals of a function that was pickled: see parser_pickling.py.
NEIGHBOURS = "__ampelopsis_neighbours__"
# The user's modules that were first imported by loading a function, each with its file and what that held.
_imported: dict[str, tuple[Path, bytes | None]] = {}


class Source(NamedTuple):
    """A function in a file, or in a module that is looked for in `folder` too."""

    place: str
    name: str
    folder: str

    @property
    def label(self) -> str:
        return f"{Path(self.place).name}:{self.name}"


def label_of(function: Function) -> str:
    """Returns FILE:NAME for a function, which is the label that a setting naming its file would give it."""
    code = getattr(function, "__code__", None)
    place = Path(code.co_filename).name if code and code.co_filename.endswith(".py") else "python"
    return f"{place}:{getattr(function, '__name__', type(function).__name__).strip('<>')}"


def fingerprint(function: Function) -> str:
    """Returns a text that changes with a function's file and the user's modules that this imports.

    For a function that has no file, as in a notebook, it changes with the function itself.
    """
    if (code := getattr(inspect.unwrap(function), "__code__", None)) is None:
        return label_of(function)
    source = b"".join(own_modules.sources(Path(code.co_filename))) or marshal.dumps(code)
    return f"{code.co_firstlineno} {sha256(source).hexdigest()}"


def trace(error: BaseException) -> str:
    """Formats an error as one line, followed by its traceback through the user's code."""
    found = traceback.TracebackException.from_exception(error)
    ours = str(Path(__file__).parent.parent)
    found.stack[:] = [frame for frame in found.stack if not frame.filename.startswith((ours, "<frozen"))][-10:]
    *_, last = found.format_exception_only()
    summary = last.strip().partition("\n")[0][:500]
    return (
        f"{summary}\n{''.join(found.format()).rstrip()[-4000:]}"
        if found.stack or isinstance(error, SyntaxError)
        else summary
    )


@cache
def _module(place: str, folder: str) -> Any:
    is_file = place.endswith(".py")
    sys.path.append(str(Path(place).parent) if is_file else folder)
    if not is_file:
        return importlib.import_module(place)
    spec = importlib.util.spec_from_file_location(f"ampelopsis_user_{Path(place).stem}", place)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # From the source: cached bytecode would hide an edit made within the same second.
    exec(compile(Path(place).read_bytes(), place, "exec"), module.__dict__)
    return module


def load(source: Source | Function) -> Function:
    """Imports the function that a Source names, or raises UsageError. A function is returned as it is."""
    if not isinstance(source, Source):
        return source
    before = set(sys.modules)
    try:
        module = _module(source.place, source.folder)
    except (Exception, SystemExit) as error:
        raise UsageError(f"Cannot load {source.place}: {trace(error)}") from None
    finally:
        for name in set(sys.modules) - before:
            file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "")
            if file.suffix == ".py" and own_modules.is_own(file):
                _imported[name] = file, _held_by(file)
    function: Function | None = getattr(module, source.name, None)
    if not callable(function):
        raise UsageError(f"{source.place} has no function {source.name}.")
    return function


def forget() -> None:
    """Makes the next load read each file again; and the user's modules that it imported, if any has been edited."""
    _module.cache_clear()
    if any(_held_by(file) != held for file, held in _imported.values()):
        while _imported:
            sys.modules.pop(_imported.popitem()[0], None)


def _held_by(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def beside(function: Function, name: str) -> Function:
    """Finds a function by name in the file of another. The name comes from the database, so imports do not count."""
    known = getattr(function, "__globals__", {})
    if name not in known and (carried := known.get(NEIGHBOURS, {}).get(name)):
        if isinstance(carried, str):
            raise ValueError(f"its parser is {name}, which cannot be sent to the worker processes: {carried}")
        known[name] = pickle.loads(carried)
    found = known.get(name) or getattr(sys.modules.get(function.__module__), name, None)
    if not inspect.isfunction(found) or found.__module__ != function.__module__:
        raise ValueError(f"its parser is {name}, and the file of {function.__name__} defines no such function")
    return found
