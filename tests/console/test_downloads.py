"""What a screen's rows become as a file."""

import asyncio
import csv
import io
import json
import zipfile
from contextlib import closing

import pyarrow.parquet
import pytest
from python_calamine import CalamineWorkbook

from ampelopsis import Crawl
from ampelopsis.console import downloads
from ampelopsis.console.context import Console, RequestContext
from ampelopsis.errors import UsageError
from mockweb import tree


def body(response):
    async def read():
        return b"".join([chunk async for chunk in response.body_iterator])

    content = asyncio.run(read())
    assert int(response.headers["content-length"]) == len(content)
    return content


READERS = {
    "csv": lambda content: list(csv.DictReader(io.StringIO(content.decode()))),
    "jsonl": lambda content: [json.loads(line) for line in content.splitlines()],
    "parquet": lambda content: pyarrow.parquet.read_table(io.BytesIO(content)).to_pylist(),
    "xlsx": lambda content: [
        dict(zip(table[0], row, strict=True))
        for table in [CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0).to_python()]
        for row in table[1:]
    ],
}


def test_a_download_is_whole_or_is_refused(dsn, serve, monkeypatch):
    site = serve(tree(2))
    with Crawl(dsn=dsn, delay=0, parsers=1) as crawl:
        crawl.seed(site.url)
        crawl.run()
        urls = sorted(row["url"] for row in crawl.sql("select url from pages"))
    with closing(Console(crawl.config)) as console:

        def asking(format):
            return RequestContext(console, None, {"download": format})

        for format, read in READERS.items():
            # Nobody has indexed the crawl.
            rows = read(body(downloads.of_view(asking(format), "contents", host=site.host, title=None)))
            assert sorted(row["url"] for row in rows) == urls
            given = downloads.of_rows(asking(format), 'a "b"\r\n', {"word": "text", "n": "int8"}, [("é", -1)])
            assert given.headers["content-disposition"] == f'attachment; filename="a-b.{format}"'
            assert read(body(given)) == [{"word": "é", "n": "-1" if format == "csv" else -1}]

        assert body(downloads.of_view(asking("jsonl"), "urls", url="' or true --")) == b""
        depths = [
            row["depth"] for row in READERS["jsonl"](body(downloads.of_view(asking("jsonl"), "urls", order=["-depth"])))
        ]
        assert depths == sorted(depths, reverse=True)
        archive = zipfile.ZipFile(io.BytesIO(body(downloads.of_markdown(asking("zip"), "pages"))))
        assert sorted(json.loads(archive.read(name).split()[2]) for name in archive.namelist()) == urls

        for format, view, message in [("warc", "urls", "Choose from"), ("csv", "amp_cookie", "no view")]:
            with pytest.raises(UsageError, match=message):
                downloads.of_view(asking(format), view)
        monkeypatch.setattr(downloads, "MAX_BYTES", 100)
        for format in READERS:
            with pytest.raises(UsageError, match="too much for a download"):
                downloads.of_view(asking(format), "pages")
