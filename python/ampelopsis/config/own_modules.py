"""Finds the user's own modules, as against Python's and those that are installed."""

import ast
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

_LIBRARIES = (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parent.parent)


def is_own(path: Path) -> bool:
    """Whether a file or a folder is the user's to edit."""
    path = path.resolve()
    return {"site-packages", "dist-packages"}.isdisjoint(path.parts) and not any(map(path.is_relative_to, _LIBRARIES))


def sources(file: Path) -> Iterator[bytes]:
    """The text of a file, and of each of the user's modules that it imports, at any remove. It runs none of them."""
    folders = [file.parent, *filter(is_own, map(Path, sys.path))]
    waiting, seen = [file], {file.resolve()}
    while waiting:
        file = waiting.pop()
        try:
            yield (source := file.read_bytes())
            tree = ast.parse(source)
        except (OSError, SyntaxError, ValueError):
            continue
        for each in _imported_files(tree, file, folders):
            if each.is_file() and each.resolve() not in seen and is_own(each):
                seen.add(each.resolve())
                waiting.append(each)


def _imported_files(tree: ast.AST, file: Path, folders: list[Path]) -> Iterator[Path]:
    """The files that a module's import statements may stand for."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names, roots = [each.name for each in node.names], folders
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{each.name}" for each in node.names]
            roots = list(file.absolute().parents)[node.level - 1 : node.level] if node.level else folders
            yield from (root / "__init__.py" for root in roots if node.level)
        else:
            continue
        for name in names:
            for place in roots:
                for part in filter(None, name.split(".")):
                    yield place / f"{part}.py"
                    place /= part
                    yield place / "__init__.py"
