"""Crawls in a throw-away database."""

import json
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

from ampelopsis import Crawl, UsageError
from ampelopsis.db import temporary
from harness import QUICK, Cli, finished, until
from mockweb import links, ok


@pytest.fixture
def scratch(tmp_path_factory, monkeypatch):
    """TMPDIR, for this process and its children."""
    folder = tmp_path_factory.mktemp("tmpdir")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    return folder


@pytest.fixture
def cli(tmp_path, scratch):
    cli = Cli(tmp_path, **QUICK)
    cli.ini(f"[root]\ndsn = host={tmp_path}/no-server\nbody_store = bodies\n[extract:heading]\ntext = h1\n")
    yield cli
    cli.close()


def server_of(scratch):
    """The server's process and the folder of its socket."""
    lines = next(scratch.glob("*/postgres/postmaster.pid")).read_text().splitlines()
    return psutil.Process(int(lines[0])), Path(lines[4])


def is_gone(scratch, process, sockets):
    try:
        is_live = process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        is_live = False
    return not (is_live or sockets.exists() or list(scratch.iterdir()))


def test_only_the_export_is_kept(serve, cli, scratch):
    site = serve({"/": links("/tea"), "/tea": ok("<h1>Tea</h1>")})
    done = cli("crawl", "--temporary", site.url, "-o", "out.jsonl", "--view", "items", "--where", "data->>'text' > ''")
    assert json.loads(Path("out.jsonl").read_text())["data"] == {"text": "Tea"}
    assert "Crawled 2 pages" in done.stdout and "ampelopsis sql" not in done.stdout
    assert sorted(os.listdir()) == ["ampelopsis.ini", "out.jsonl"] and os.listdir(scratch) == []


def test_a_wrong_export_is_refused_before_any_request(serve, cli, scratch):
    site = serve({})
    assert "wrods" in cli("crawl", "--temporary", site.url, "-o", "out/", "--where", "wrods > 1", status=2).stderr
    assert site.targets == [] and os.listdir(scratch) == []


def test_a_stopped_command_cleans_up(serve, cli, scratch):
    site = serve({"/": links(*(f"/{n}" for n in range(99)))})
    process = cli.start("crawl", "--temporary", "--set", "delay=1", site.url)
    until(lambda: site.targets)
    server = server_of(scratch)
    temporary.sweep(str(scratch))
    assert not is_gone(scratch, *server)
    process.terminate()
    assert "Nothing is kept" in finished(process, 143)
    until(lambda: is_gone(scratch, *server), 5)


@pytest.mark.parametrize("watcher_too", [False, True])
def test_a_killed_program_is_swept_up(cli, scratch, watcher_too):
    code = "import ampelopsis, time; c = ampelopsis.Crawl.temporary(); c.database.url(); print('up', flush=True); time.sleep(99)"
    process = cli.start(code, command=[sys.executable, "-c"])
    until(lambda: "up" in process.log.read_text())
    server = server_of(scratch)
    for child in psutil.Process(process.pid).children() if watcher_too else ():
        child.kill()
    process.kill()
    finished(process, -signal.SIGKILL)
    if watcher_too:
        assert not is_gone(scratch, *server)
        (crawl := Crawl.temporary()).close()
        with pytest.raises(UsageError, match="is closed"):
            crawl.status()
    until(lambda: is_gone(scratch, *server))
