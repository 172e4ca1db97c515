"""The `broad` workload: 5,000 hosts at the default settings, some of which hang, refuse, are slow or share an address."""

import json
import subprocess
import sys
import time
from bisect import bisect_left
from collections import defaultdict
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from statistics import median

import psutil

from ampelopsis.config.settings import Settings
from benchmarks.broad_server import PAGES
from benchmarks.measure import COMMAND, database, one

HOSTS, PORT = 5000, 18_700
SLOW_SECONDS = 2.0
HEALTHY_PAGES = "select coalesce(sum(pages), 0) from hosts where host !~ '^127[.]0[.](1[0-9][0-9])[.]'"


def plan():
    """Each host's name, its place, and its kind. A fifth are in groups of 20 ports, or of 40 names, on one address."""
    for n in range(HOSTS):
        kind = {0: "hang", 5: "refuse", 10: "slow", 15: "slow"}.get(n % 20, "healthy")
        place = f"127.0.{(40 if kind == 'healthy' else 100) + n // 250}.{n % 250 + 1}:{PORT}"
        if n % 125 == 1 and kind == "healthy":
            yield f"n{n}.localhost:{PORT}", f"127.0.0.1:{PORT}", kind
            continue
        if n % 5 == 2:
            place = f"127.0.39.{n // 100 + 1}:{PORT + n % 100}"
        yield place, place, kind


@contextmanager
def server(log):
    seconds = {"hang": None, "slow": SLOW_SECONDS, "healthy": 0}
    command = [sys.executable, Path(__file__).with_name("broad_server.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(
            json.dumps({place: seconds[kind] for _, place, kind in plan() if kind in seconds}),
            file=process.stdin,
            flush=True,
        )
        assert process.stdout.readline() == "ready\n"
        yield
        log += map(str.split, process.communicate()[0].splitlines())


def peak_memory(processes):
    peaks = [0]
    for parent in processes:
        with suppress(psutil.Error, OSError, IndexError):
            for each in (psutil.Process(parent.pid), *psutil.Process(parent.pid).children()):
                peaks.append(int(Path(f"/proc/{each.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024)
    return max(peaks)


def run(kinds, downloaders):
    """Returns the seconds until 99% of the healthy hosts' pages were stored, the peak memory, and the server's log."""
    log, memory = [], 0
    goal = 0.99 * PAGES * sum(kind == "healthy" for *_, kind in plan())
    with server(log), database() as (folder, crawl):
        crawl.seed(f"http://{name}/" for name, _, kind in plan() if kind in kinds)
        started = time.perf_counter()
        commands = ["crawl", *["download"] * (downloaders - 1)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        processes = [subprocess.Popen([*COMMAND, command], cwd=folder, **quiet) for command in commands]
        try:
            while one(crawl, HEALTHY_PAGES) < goal:
                assert processes[0].poll() is None, "the crawl ended early"
                memory = max(memory, peak_memory(processes))
                time.sleep(0.25)
            seconds = time.perf_counter() - started
        finally:
            for process in processes:
                process.terminate()
                process.wait()
    return seconds, memory, log


def politeness(log):
    """The least gap between two requests to one host, and the most requests to one address in a second."""
    by_host, by_address = defaultdict(list), defaultdict(list)
    for stamp, address, host in sorted(log):
        by_host[host].append(float(stamp))
        by_address[address].append(float(stamp))
    gap = min(later - earlier for times in by_host.values() for earlier, later in pairwise(times))
    return gap, max(bisect_left(times, start + 1) - n for times in by_address.values() for n, start in enumerate(times))


def broad(bench):
    print(
        f"{'downloaders':12}{'alone s':>9}{'among all s':>13}{'ratio':>7}{'peak MB':>9}{'least gap s':>13}{'most a second':>15}"
    )
    for downloaders in (1, 3):
        rounds = [
            [run(kinds, downloaders) for kinds in ({"healthy"}, {"healthy", "slow", "hang", "refuse"})]
            for _ in range(bench.runs)
        ]
        alone, among = (median(seconds for seconds, _, _ in runs) for runs in zip(*rounds, strict=True))
        runs = [each for pair in rounds for each in pair]
        gaps, rates = zip(*(politeness(log) for *_, log in runs), strict=True)
        memory = max(memory for _, memory, _ in runs) / 1e6
        print(
            f"{downloaders:<12}{alone:9.1f}{among:13.1f}{among / alone:7.2f}{memory:9.0f}{min(gaps):13.3f}{max(rates):15}",
            flush=True,
        )
    print(
        f"The limits are a gap of {Settings.delay} s on a host, and {Settings.address_rate:g} a second on an address."
    )
