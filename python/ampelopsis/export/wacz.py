"""Writing WACZ 1.1.1: a zip file with a WARC, its index, a list of pages and a manifest, as ReplayWeb.page opens."""

import json
import struct
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from hashlib import sha256
from types import SimpleNamespace
from typing import IO, Any, cast

from ampelopsis import __version__
from ampelopsis.export import cdxj, scratch, warc
from ampelopsis.export.stored_responses import StoredResponse
from ampelopsis.web.http import HTML

_WARC, _INDEX = "data.warc.gz", "index.cdx.gz"
_EXTENDED_TIMESTAMP = 0x5455
_PAGES_HEADER = {"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}


class _Package:
    """Adds files to the zip, and lists each with its size and hash."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.resources: list[dict[str, Any]] = []

    @contextmanager
    def adding(self, path: str) -> Iterator[Callable[[bytes], None]]:
        info, digest = zipfile.ZipInfo(path, time.localtime()[:6]), sha256()
        # A reader seeks in the gzipped files, so the zip must hold them as they are.
        info.compress_type = zipfile.ZIP_STORED if path.endswith(".gz") else zipfile.ZIP_DEFLATED
        info.external_attr = 0o100644 << 16
        # ReplayWeb.page overlooks a file's local zip64 field unless the directory has an extra field for it too.
        info.extra = struct.pack("<HHBI", _EXTENDED_TIMESTAMP, 5, 1, int(time.time()))
        with self._archive.open(info, "w", force_zip64=True) as member:

            def write(data: bytes) -> None:
                digest.update(data)
                member.write(data)

            yield write
        name = path.rpartition("/")[2]
        self.resources.append(
            {"name": name, "path": path, "hash": f"sha256:{digest.hexdigest()}", "bytes": info.file_size}
        )

    def add(self, path: str, lines: Iterable[str]) -> None:
        with self.adding(path) as write:
            for line in lines:
                write(line.encode())


def write(file: IO[bytes], responses: Iterable[StoredResponse], may_seek: bool) -> None:
    """Writes the responses as a WACZ file. The index and the list of pages wait on disk until the WARC is written."""
    if not may_seek:
        # A stream that was opened to append would seem to seek, and write at its end all the same.
        file = cast(IO[bytes], SimpleNamespace(write=file.write, flush=file.flush))
    with (
        scratch.tables("create table record (line); create table page (line); create table block (line)") as lists,
        zipfile.ZipFile(file, "w") as archive,
    ):

        def lines(query: str) -> Iterator[str]:
            return (line for (line,) in lists.execute(query))

        package = _Package(archive)
        lists.execute("insert into page values (?)", [json.dumps(_PAGES_HEADER) + "\n"])
        with package.adding(f"archive/{_WARC}") as write_warc:
            writer = warc.Writer(write_warc, zipped=True)
            for response in responses:
                lists.execute("insert into record values (?)", [cdxj.line(response, writer.add(response), _WARC)])
                if _is_page(response):
                    lists.execute("insert into page values (?)", [_page_line(response)])
        with package.adding(f"indexes/{_INDEX}") as write_index:
            for line in cdxj.write_blocks(write_index, lines("select line from record order by line"), _INDEX):
                lists.execute("insert into block values (?)", [line])
        package.add("indexes/index.idx", lines("select line from block order by rowid"))
        package.add("pages/pages.jsonl", lines("select line from page order by rowid"))
        manifest = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "software": f"Ampelopsis {__version__}",
            "created": warc.timestamp(datetime.now(UTC)),
            "resources": package.resources,
        }
        package.add("datapackage.json", [json.dumps(manifest, indent=2)])
        digest = {"path": "datapackage.json", "hash": package.resources[-1]["hash"]}
        package.add("datapackage-digest.json", [json.dumps(digest, indent=2)])


def _is_page(response: StoredResponse) -> bool:
    is_document = response.media_type in HTML or response.title is not None or response.seed
    return response.role == "page" and response.body is not None and is_document and not response.post


def _page_line(response: StoredResponse) -> str:
    page = {"url": response.url, "ts": warc.timestamp(response.fetched_at), "title": response.title or response.url}
    return json.dumps({"id": sha256(f"{page['ts']} {response.url}".encode()).hexdigest()[:32], **page}) + "\n"
