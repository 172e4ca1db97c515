"""How a program with threads starts its workers."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from ampelopsis.workers import child
from harness import children, column, finished, until
from mockweb import links, ok


def surroundings(page):
    yield {"word": os.environ["WORD"], "folder": os.getcwd()}


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("may_fork", sorted({child.MAY_FORK, False}))
def test_a_worker_has_the_surroundings_that_its_program_has_now(serve, crawled, monkeypatch, tmp_path, may_fork):
    monkeypatch.setattr(child, "MAY_FORK", may_fork)
    monkeypatch.setenv("WORD", "first")
    crawl = crawled(serve({"/": ok("<p>Vine")}).url, parser=surroundings)
    (tmp_path / "other").mkdir()
    monkeypatch.chdir("other")
    monkeypatch.setenv("WORD", "second")
    crawl.reparse()
    assert column(crawl, "select data from items") == [{"word": "second", "folder": os.getcwd()}]


def test_a_crawl_outlives_its_fork_server(serve, open_crawl, watcher):
    crawl = open_crawl(delay=0.05)
    crawl.seed(serve({"/": links(*range(20)), "/*": ok("<p>Leaf")}).url)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(crawl.run)
        until(lambda: watcher.status().pages)
        os.kill(child._fork_server().pid, signal.SIGKILL)
        assert running.result().pages == 21


@pytest.mark.parametrize("stage", ["download", "parse"])
def test_a_run_replaces_a_stage_that_left_while_there_is_work(serve, cli, watcher, stage):
    """Each worker judges for itself that the run is over, and work may fall due between two such judgements."""
    site = serve({"/": links(*range(20)), "/*": ok("<p>Leaf")})
    running = cli.start("crawl", site.url, "--set", "delay=0.1", "--set", "parsers=1")
    named = f"select name from workers where stage = '{stage}'"
    [first] = until(lambda: site.targets and column(watcher, named))
    [worker] = [pid for pid in children(running.pid) if first.endswith(str(pid))]
    os.kill(worker, signal.SIGTERM)
    until(lambda: set(column(watcher, named)) - {first})
    assert "21 pages" in finished(running)


THREADED = """
import threading
from ampelopsis import Crawl
threading.Thread(target=Crawl().run, kwargs={"follow": True}).start()
"""


def test_nothing_outlives_a_killed_program(cli, watcher):
    program = cli.start(command=[sys.executable, "-c", THREADED])
    until(lambda: watcher.status().downloaders and watcher.status().parsers)
    family = psutil.Process(program.pid).children(recursive=True)
    program.kill()
    finished(program, -signal.SIGKILL)
    until(lambda: all(map(ended, family)))
    assert watcher.status().downloaders == 0
