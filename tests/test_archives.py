"""WACZ out and in, ARC, revisits by digest, wrong lengths, and queries that try to write."""

import gzip
import json
import zipfile
from base64 import b32encode
from hashlib import sha1, sha256
from io import BytesIO
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator

from ampelopsis import Crawl, UsageError
from ampelopsis.export import cdxj
from ampelopsis.export.warc_import import warc_records
from ampelopsis.export.warc_import.archive_files import ArchiveFile
from harness import column
from mockweb import ok
from test_export import archive, chunked, record

HOME = "https://a.test"


def digest(payload):
    return "WARC-Payload-Digest: sha1:" + b32encode(sha1(payload).digest()).decode()


def arc_record(url, block, error=0):
    return f"{url} 192.0.2.1 20200101000000 text/html {len(block) + error}\n".encode() + block + b"\n"


ARC_HEADER = arc_record("filedesc://a.arc", b"1 0 Test\nURL IP-address Archive-date Content-type Archive-length\n")


def test_wacz_is_indexed_and_comes_back(watcher, make_database, cli, monkeypatch):
    monkeypatch.setattr(cdxj, "BLOCK_LINES", 2)
    watcher.import_warc(
        archive(
            record("https://www.b.test:8443/Z?b=1&a=2", ok("<title>Z</title>"), 1, "response", "Ampelopsis-Rendered: true"),
            record(f"{HOME}/", ok("<title>Café</title>"), 2),
            record(f"{HOME}/a.css", ok("p {}", "text/css"), 3),
        )
    )  # fmt: skip
    assert watcher.export("site.wacz").count == 3
    with zipfile.ZipFile("site.wacz") as package:
        files = {name: package.read(name) for name in package.namelist()}
        assert package.getinfo("archive/data.warc.gz").compress_type == zipfile.ZIP_STORED
        assert all(info.extra for info in package.infolist()), "ReplayWeb.page would read at the wrong offsets"
    listed = [*json.loads(files["datapackage.json"])["resources"], json.loads(files["datapackage-digest.json"])]
    assert {each["path"]: each["hash"] for each in listed} == {
        name: "sha256:" + sha256(data).hexdigest() for name, data in files.items() if "digest" not in name
    }

    def parts(name, index):
        for key, _, about in (line.split(" ", 2) for line in index):
            place = json.loads(about)
            yield key, place, files[name][place["offset"] :][: place["length"]]

    blocks = parts("indexes/index.cdx.gz", files["indexes/index.idx"].decode().splitlines()[1:])
    lines = [line for *_, data in blocks for line in gzip.decompress(data).decode().splitlines()]
    records = list(parts("archive/data.warc.gz", lines))
    assert [key for key, *_ in records] == ["test,a)/", "test,a)/a.css", "test,b:8443)/z?a=2&b=1"]
    for _, place, data in records:
        assert next(ArchiveIterator(BytesIO(data))).rec_headers["WARC-Target-URI"] == place["url"]
    assert [json.loads(line)["title"] for line in files["pages/pages.jsonl"].splitlines()[1:]] == ["Z", "Café"]

    Path("piped.wacz").write_bytes(cli("export", "-o", "-", "--format", "wacz", text=False).stdout)
    with Crawl(dsn=make_database()) as other:
        done = other.import_warc("site.wacz", "piped.wacz")
        pages = "select url, content_hash, fetched_at, rendered from pages order by url"
        assert (other.sql(pages), done.problems) == (watcher.sql(pages), [])
        assert column(other, "select title from pages where rendered") == ["Z"]
    with pytest.raises(UsageError, match="cut short"):
        watcher.import_warc(archive(Path("site.wacz").read_bytes()[:-50]))


def test_arc_files_import(watcher):
    second = b"%s/v2 192.0.2.1 20200102000000 text/html 200 - - 0 a.arc %d\n%s\n" % (HOME.encode(), len(ok()), ok())
    records = [ARC_HEADER, arc_record("dns:a.test", b"text"), arc_record(f"{HOME}/a b", ok("<p>One")), second]
    done = watcher.import_warc(archive(*records, name="a.arc"), archive(*map(gzip.compress, records), name="a.arc.gz"))
    assert (done.stored, done.known, done.problems) == (2, 2, [])
    assert column(watcher, "select url from pages order by fetched_at") == [f"{HOME}/a%20b", f"{HOME}/v2"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("error", [-20, -4, -2, -1, 1, 2, 3, 4, 5, 40])
def test_a_slightly_wrong_length_loses_nothing(pack, error):
    def warc_record(url, block, error):
        return record(url, block).replace(b"Length: %d" % len(block), b"Length: %d" % (len(block) + error), 1)

    blocks = [ok("<p>A line of some length\r\n"), chunked(b"<p>In several parts"), ok("x" * 5000), ok("<p>The last")]
    for start, make in ((b"", warc_record), (ARC_HEADER, arc_record)):
        for wrong in range(len(blocks)):
            records = [make(f"{HOME}/{n}", block, error * (n == wrong)) for n, block in enumerate(blocks)]
            file, problems = ArchiveFile(Path(archive(*map(pack, [start, *records])))), []
            found = list(warc_records.responses(file, 100_000, problems.append))
            assert ([each.block for each in found], problems) == (blocks, [])
            assert [each.mended for each in found] == [n == wrong for n in range(len(blocks))]


def test_revisits_are_resolved_by_digest(open_crawl):
    crawl, zipped = open_crawl(url_blacklist_rx="secret"), gzip.compress(b"<p>Zipped")
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Encoding: gzip\r\n\r\n"
    revisits = archive(
        record(f"{HOME}/a", head, 1, "revisit", digest(zipped)),
        record(f"{HOME}/b", b"", 1, "revisit", "WARC-Payload-Digest: sha256:" + sha256(b"<p>Hidden").hexdigest()),
        record(f"{HOME}/a", ok("<p>Later"), 5),
        name="revisits.warc",
    )
    originals = archive(
        record(f"{HOME}/zipped", chunked(zipped, "Content-Encoding: gzip"), 2),
        record(f"{HOME}/secret", ok("<p>Hidden"), 2),
    )
    done = crawl.import_warc(revisits, originals)
    assert (done.stored, done.unresolved, done.older) == (4, 0, 0)
    later = archive(
        record(f"{HOME}/c", head, 6, "revisit", digest(zipped)),
        record(f"{HOME}/zipped", head, 6, "revisit", digest(b"another version")),
    )
    assert crawl.import_warc(later).unresolved == 1
    assert column(crawl, "select text from pages order by url") == ["Later", "Hidden", "Zipped", "Zipped"]


def test_an_exported_query_cannot_write(watcher, tmp_path):
    watcher.import_warc(archive(record(f"{HOME}/", ok("<title>Vines</title>"))))
    watcher.sql("create table mine as select 1 n; create sequence counter")
    watcher.sql("create function wipe() returns int language sql as 'delete from mine returning n'")
    watcher.sql("create function one() returns int language sql as 'select n from mine'")
    watcher.sql("create view found as select * from search('vine')")
    for query in (
        "delete from mine returning n",
        "with gone as (delete from mine returning n) select * from gone",
        "select wipe()",
        "select nextval('counter')",
        "select 1; delete from mine",
        "commit; delete from mine returning n",
        "set transaction read write; delete from mine returning n",
        "do $$ begin commit; delete from mine; end $$",
        "select * into copied from mine",
        "select lo_create(0)",
    ):
        with pytest.raises(UsageError, match="The query"):
            watcher.export("out.csv", query=query)
    assert watcher.sql("select n, is_called from mine, counter") == [{"n": 1, "is_called": False}]
    assert watcher.export("out.csv", "found").count == 1
    watcher.import_warc(archive(record(f"{HOME}/2", ok("<title>A vine</title>"))))
    assert watcher.export("out.csv", query="select url, one(), random() from search('vine');").count == 2
    watcher.sql("delete from mine")
