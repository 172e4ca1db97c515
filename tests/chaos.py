"""Crawls a tree of pages while it kills and freezes workers and crashes PostgreSQL.

.venv/bin/python tests/chaos.py --faults 100 --seed 1
"""

import argparse
import os
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from harness import Cli, children, finished, until
from mockweb import Site, tree

KINDS = ("kill downloader", "kill parser", "freeze downloader", "freeze parser", "kill backend", "kill server")
LEASE = 1.5
SECONDS_PER_FAULT = 1.5


@dataclass
class Tally:
    faults: Counter = field(default_factory=Counter)
    # For each fault, the seconds until a page was requested and one was stored.
    stalls: dict = field(default_factory=dict)
    most_repeats: int = 0
    pages: int = 0
    stored: int = 0


class Chaos:
    def __init__(self, folder, depth):
        self.total = int("1" * (depth + 1))
        self.cli = Cli(folder, delay=0, max_conn_per_host=4, lease_seconds=LEASE, sitemaps=False)
        self.seen, self.allowed, self.repeats = set(), 0, 0
        self._turn = threading.Condition()
        page = tree(depth)["/*"]
        self.site = Site(tree(depth) | {"/*": lambda request: self._admit(request) or page(request)})
        self.workers = {}

    def _admit(self, request):
        """Holds new pages back if the crawl would otherwise end before its faults."""
        with self._turn:
            self._turn.wait_for(lambda: request.target in self.seen or len(self.seen) < self.allowed)
            self.repeats += request.target in self.seen
            self.seen.add(request.target)

    def allow(self, pages):
        with self._turn:
            self.allowed = pages
            self._turn.notify_all()

    def strike(self, kind, rng):
        """Returns what is left to do afterwards."""
        if kind.endswith(("backend", "server")):
            with open(self.cli.folder / "ampelopsis-data/postgres/postmaster.pid") as file:
                server = int(file.readline())
            with suppress(ProcessLookupError):
                os.kill(server if kind == "kill server" else rng.choice(children(server)), signal.SIGKILL)
            return lambda: None
        stage = "download" if kind.endswith("downloader") else "parse"
        victims = rng.sample(self.workers[stage], rng.choice((1, 2)) if kind.startswith("kill") else 1)
        for victim in victims:
            os.killpg(victim.pid, signal.SIGKILL if kind.startswith("kill") else signal.SIGSTOP)
        if kind.startswith("freeze"):
            time.sleep(rng.choice((0.3, 1.5)) * LEASE)
            return lambda: os.killpg(victims[0].pid, signal.SIGCONT)
        self.workers[stage] = [self.cli.start(stage) if each in victims else each for each in self.workers[stage]]
        return lambda: None

    def run(self, faults, seed):
        rng, tally = random.Random(seed), Tally()
        kinds = [KINDS[n % len(KINDS)] for n in range(faults)]
        rng.shuffle(kinds)
        share = self.total // (faults + 1)
        # The delay makes the crawl last about as long as its faults.
        self.cli.settings["delay"] = f"{faults * SECONDS_PER_FAULT / self.total:f}"
        self.cli("seed", self.site.url)
        self.workers = {stage: [self.cli.start(stage) for _ in range(2)] for stage in ("download", "parse")}
        for n, kind in enumerate(kinds):
            self.allow(self.total - (faults - n) * share // 4)
            goal = min(max(n * share, len(self.seen)) + rng.randrange(1, share // 4), self.allowed)
            while len(self.seen) < goal:
                time.sleep(0.001)
            repeats, struck = self.repeats, time.monotonic()
            afterwards = self.strike(kind, rng)
            # Work has resumed when new pages are requested and new ones are stored.
            before, asked = self.cli.status()["pages"], len(self.site.log)
            self.allow(self.total - (faults - n - 1) * share // 4)
            until(lambda: len(self.site.log) > asked and self.cli.status()["pages"] > before)  # noqa: B023
            tally.stalls[kind] = max(tally.stalls.get(kind, 0), time.monotonic() - struck)
            afterwards()
            tally.faults[kind] += 1
            tally.most_repeats = max(tally.most_repeats, self.repeats - repeats)
        self.allow(self.total)
        for worker in self.workers["download"] + self.workers["parse"]:
            finished(worker)
        self.cli("verify")
        [row] = self.cli.sql("select (select count(*) from pages) as pages, count(content_hash) as stored from fetches")
        tally.pages, tally.stored = row["pages"], row["stored"]
        return tally


def run(folder, depth, faults, seed):
    chaos = Chaos(folder, depth)
    try:
        return chaos.run(faults, seed)
    finally:
        chaos.cli.close()
        chaos.allow(chaos.total)
        chaos.site.close()
        chaos.cli("db", "stop")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        result = run(scratch, 4, arguments.faults, arguments.seed)
    for name in KINDS:
        print(f"{name:18} {result.faults[name]:3} times; work resumed within {result.stalls.get(name, 0):.1f} s")
    print(f"{result.pages:,} pages in {result.stored:,} stored fetches; verify is clean")
    print(f"at most {result.most_repeats} requests were repeated after one fault")
    slowest = max(seconds for name, seconds in result.stalls.items() if name.startswith("kill"))
    raise SystemExit(not (result.pages == result.stored == 11_111 and result.most_repeats <= 500 and slowest <= 5))
