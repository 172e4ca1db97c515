"""What a static host would make of a folder: which file an address names, and the addresses of its pages.

A name is looked up in its folder's listing. So letter case matters on every file system, and no spelling of a path
leads out. Only a symbolic link can, and of what lies behind such a link nothing is asked but whether it exists.
"""

import mimetypes
import os
import re
import stat
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

from ampelopsis.model import SiteFolder
from ampelopsis.web.urls import normalize

INDEX_FILES = ("index.html", "index.htm")
# What a browser leaves as it is in a path.
_PLAIN = "/!$&'()*+,:;=@[]|"
_DOT_OR_SLASH = re.compile(r"\A\.\.?\Z|[/\0]")


class FolderEntry(NamedTuple):
    """A file or a folder, with links resolved."""

    path: str
    is_folder: bool
    is_outside: bool = False


class ServedFile(NamedTuple):
    """The file that answers for a URL."""

    # Its path from the top of the site, as asked for and not as links resolve.
    name: str
    entry: FolderEntry
    # The one spelling of the URL: with no query, and no more escapes than it needs.
    url: str
    # The URL names a folder but lacks the final slash, so it redirects to `url`.
    redirects: bool = False


@cache
def _media_types() -> dict[str, str]:
    """Python's own table, without the system's, so that every machine agrees."""
    newer = {".xhtml": "application/xhtml+xml", ".shtml": "text/html", ".md": "text/markdown"}
    return mimetypes.MimeTypes().types_map[True] | newer


def media_type(name: str) -> str | None:
    """None for a name with no extension, whose content must tell."""
    extension = os.path.splitext(name)[1].lower()
    return _media_types().get(extension, "application/octet-stream") if extension else None


class StaticHost:
    def __init__(self, site: SiteFolder) -> None:
        self.base, self._top = site.base, FolderEntry(site.path, True)
        self._base_names = _names(site.base)[:-1]
        self._listing = cache(_listing)

    def covers(self, url: str) -> bool:
        """Whether a URL on the base's host is under the base."""
        return _names(url)[: len(self._base_names)] == self._base_names

    def url_of(self, name: str) -> str:
        return normalize(self.base + quote_from_bytes(os.fsencode(name), _PLAIN)) or self.base

    def find(self, url: str) -> ServedFile | None:
        """For a URL that it covers."""
        names = _names(url)[len(self._base_names) :]
        if any(map(_DOT_OR_SLASH.search, names)):
            return None
        path = "/".join(names)
        if names and names[-1]:
            for name in (path, f"{path}.html"):
                if entry := self._file(name):
                    return ServedFile(name, entry, self.url_of(path))
        folder = path.rstrip("/") + "/" * bool(path)
        for index in INDEX_FILES:
            if entry := self._file(folder + index):
                return ServedFile(folder + index, entry, self.url_of(folder), redirects=names[-1:] != [""])
        return None

    def _file(self, name: str) -> FolderEntry | None:
        entry: FolderEntry | None = self._top
        passed: list[str] = []
        for step in name.split("/"):
            # Links that lead back up would make the site endless.
            if not (entry and entry.is_folder) or passed.count(entry.path) > 1:
                return None
            passed.append(entry.path)
            entry = self._within(entry, step)
        return entry if entry and not entry.is_folder else None

    def _within(self, folder: FolderEntry, name: str) -> FolderEntry | None:
        if not folder.is_outside:
            if not (listed := self._listing(folder.path).get(name)):
                return None
            if not listed.is_symlink():
                return FolderEntry(listed.path, listed.is_dir()) if listed.is_dir() or listed.is_file() else None
        try:
            path = os.path.realpath(os.path.join(folder.path, name), strict=True)
            mode = os.stat(path).st_mode
        except OSError:
            return None
        is_outside = os.path.commonpath([path, self._top.path]) != self._top.path
        return FolderEntry(path, stat.S_ISDIR(mode), is_outside) if stat.S_ISDIR(mode) or stat.S_ISREG(mode) else None

    def files(self, types: Collection[str], folder: str = "") -> Iterator[tuple[str, str]]:
        """The name and the URL of each file of these types. Hidden files, and other names for a file, are left out."""
        for name, listed in sorted(self._listing(os.path.join(self._top.path, folder).rstrip("/") or "/").items()):
            if name.startswith("."):
                continue
            if listed.is_dir(follow_symlinks=False):
                yield from self.files(types, f"{folder}{name}/")
            elif listed.is_file(follow_symlinks=False) and media_type(name) in types:
                yield folder + name, self.url_of(folder if name == INDEX_FILES[0] else folder + name)


def _names(url: str) -> list[str]:
    """The steps of a URL's path, decoded. Only the last may be empty, after a final slash."""
    *folders, last = url.partition("?")[0].split("/")[3:]
    return [os.fsdecode(unquote_to_bytes(step)) for step in (*filter(None, folders), last)]


def _listing(path: str) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(path) as entries:
            return {each.name: each for each in entries}
    except OSError:
        return {}


def read(entry: FolderEntry, limit: int) -> bytes:
    """Up to `limit` bytes of a file in the folder. Raises OSError if it cannot be read, or is no longer a file."""
    assert not entry.is_outside
    with open(os.open(entry.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise FileNotFoundError(entry.path)
        return file.read(min(status.st_size, limit))
