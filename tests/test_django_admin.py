"""An ini alone crawls behind the login of a real application."""

import gzip
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from harness import ROOT, column

PASSWORD = "hunter2 ; #x"


@pytest.fixture
def admin(tmp_path):
    command = [sys.executable, ROOT / "tests/django_site.py", tmp_path, PASSWORD]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip() + "/admin/"
        server.kill()


def test_it_extracts_the_rows_outlives_its_session_and_harms_nothing(admin, cli, watcher):
    cli.ini(
        f"[root]\nlogin_url = {admin}login/\nlogin_user = ann\nlogin_password = {PASSWORD}\n"
        "url_blacklist_rx = [?]\n"
        "[extract:group]\nmatch = /group/\\d+/change/$\nname = #content h2\n"
    )
    done = cli("crawl", admin, "--strict")
    names = column(watcher, "select data ->> 'name' from items")
    assert sorted(names) == sorted(f"Group {n}" for n in range(1, 31))
    requests = Path("requests.log").read_text().splitlines()
    assert [line for line in requests if line.startswith("POST")] == ["POST /admin/login/"] * 2
    assert [line for line in requests if "delete" in line or "logout" in line] == []
    assert column(watcher, "select url from urls where state = 'failed' and status <> 404") == []
    assert "links that may sign out or destroy were not followed" in done.stdout

    tables = column(watcher, "select tablename from pg_tables where schemaname = current_schema()")
    stored = [str(watcher.sql(f"select t::text from {table} t")) for table in tables]
    assert not any("hunter2" in text for text in (*stored, done.stdout, done.stderr, cli("config").stdout))
    cookies = column(watcher, "select split_part(line, E'\\t', 7) from amp_cookie")
    for name, view in (("out.warc", None), ("out.wacz", None), ("out.csv", "fetches"), ("out.jsonl", "pages")):
        watcher.export(name, view)
    with zipfile.ZipFile("out.wacz") as archive:
        packed = b"".join(
            gzip.decompress(archive.read(name)) for name in archive.namelist() if name.endswith("warc.gz")
        )
    for data in (packed, *(Path(name).read_bytes() for name in ("out.warc", "out.csv", "out.jsonl"))):
        assert b"csrftoken=" in data and not any(each.encode() in data for each in ("hunter2", *cookies))
