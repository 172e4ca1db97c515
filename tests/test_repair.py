"""Lost bodies that a fetch brings back, and the room that a crawl takes on disk."""

import random
import re
from pathlib import Path

import pytest

from mockweb import links, ok, reply


def tagged(request):
    if "if-none-match" in str(request.head).lower():
        return reply("304 Not Modified")
    return ok("<title>Kept</title>", "text/html", 'ETag: "1"')


@pytest.mark.parametrize("loss", ["row", "frame", "pack", "pack's bytes"])
def test_a_recrawl_repairs_a_lost_body(serve, crawled, cli, tmp_path, loss):
    site = serve({"/": tagged})
    crawl = crawled(site.url, **{"body_store": str(tmp_path / "bodies")} if "pack" in loss else {})
    if loss == "row":
        crawl.sql("delete from amp_body")
    elif loss == "frame":
        crawl.sql("update amp_body set frame = 'x'")
    for pack in tmp_path.glob("bodies/*/*"):
        pack.unlink() if loss == "pack" else pack.write_bytes(bytes(pack.stat().st_size))
    assert re.search("fetch 1 lost body again, run: .*recrawl", cli("verify", status=1).stdout)
    assert "0 changed" in cli("recrawl").stdout
    assert [page.body for page in crawl.pages()] == [b"<title>Kept</title>"]
    assert crawl.verify().problems == []
    cli("recrawl")
    assert [row["status"] for row in crawl.sql("select status from fetches order by attempt")] == [200, 200, 304]


def test_the_size_on_disk_is_told_and_compact_does_not_add_to_it(serve, embedded_cli):
    def used():
        return sum(path.stat().st_size for path in Path("ampelopsis-data").rglob("*") if path.is_file())

    def page(request):
        return ok(f"<!--{random.Random(request.target).randbytes(400_000).hex()}-->")

    site = serve({"/": links(*range(40)), "/robots.txt": ok(""), "/*": page})
    embedded_cli("db", "start")
    told = re.search(r"on disk +([\d.]+) MB", embedded_cli("crawl", site.url).stdout)
    before = used()
    assert float(told[1]) * 1e6 == pytest.approx(before, rel=0.05)
    embedded_cli("compact")
    # The server's catalogs and maps may gain a few pages.
    assert used() <= before + 300_000
