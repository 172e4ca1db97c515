"""A folder of Markdown files, kept in step with the pages.

A manifest lists the files that exports have written, and only those are ever replaced or removed.
A name goes into it before its file is made, so an export that is killed disowns nothing.
"""

import fcntl
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from ampelopsis.errors import AmpelopsisError
from ampelopsis.export.markdown_paths import path_for
from ampelopsis.export.output_files import replacing
from ampelopsis.export.page_contents import PageContent
from ampelopsis.export.values import to_json

log = logging.getLogger(__name__)

MANIFEST = ".ampelopsis-files"


def write(folder: Path, pages: Iterable[PageContent]) -> tuple[int, int]:
    """Brings the folder in step with the pages, and returns how many files it wrote and how many it removed."""
    folder.mkdir(exist_ok=True)
    manifest, written = folder / MANIFEST, 0
    with _locked(folder), manifest.open("ab", buffering=0) as journal, replacing(manifest) as listing:
        unseen = set(map(_key, _names(manifest)))
        for page in pages:
            name, content = path_for(page.url), document(page)
            path, line, key = folder / name, name.encode() + b"\n", _key(name)
            try:
                present = path.read_bytes()
            except FileNotFoundError:
                present = None
            if key in unseen:
                unseen.remove(key)
            elif present in (None, content):
                journal.write(line)
            else:
                log.warning("%s is not from an export, so it stays and %s is left out.", path, page.url)
                continue
            listing.write(line)
            if present != content:
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path, durable=False) as file:
                    file.write(content)
                written += 1
        removed = sum(_remove(folder, name) for name in _names(manifest) if _key(name) in unseen) if unseen else 0
    return written, removed


def write_zip(file: IO[bytes], pages: Iterable[PageContent]) -> None:
    """Writes the folder as a zip. A page that has no Markdown is listed, with its problem, in left-out.txt."""
    left_out = []
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for page in pages:
            if page.markdown is None:
                left_out.append(f"{page.url}: {page.problem}\n")
            else:
                archive.writestr(path_for(page.url), document(page))
        if left_out:
            archive.writestr("left-out.txt", "".join(left_out).encode(errors="replace"))


def document(page: PageContent) -> bytes:
    """A page's file: its URL and title as front matter, and its Markdown."""
    # A JSON string is a YAML string too.
    front = f"---\nurl: {to_json(page.url)}\ntitle: {to_json(page.title)}\n---\n"
    return (f"{front}\n{page.markdown}\n" if page.markdown else front).encode(errors="replace")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AmpelopsisError(f"Another export is writing to {folder}. Wait for it to end.") from None
        yield
    finally:
        os.close(descriptor)


def _names(manifest: Path) -> Iterator[str]:
    with manifest.open(encoding="utf-8", errors="replace") as lines:
        yield from (line.rstrip("\n") for line in lines)


def _key(name: str) -> bytes:
    """A short hash of a file's name, which saves memory when there are millions."""
    return blake2b(name.encode(), digest_size=12).digest()


def _remove(folder: Path, name: str) -> bool:
    path = folder / name
    if not (name.endswith(".md") and path.is_file() and path.resolve().is_relative_to(folder.resolve())):
        return False
    path.unlink()
    with suppress(OSError):  # The first folder that is not empty.
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()
    return True
