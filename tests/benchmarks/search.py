"""How indexing and search grow with the crawl."""

import threading
import time
from contextlib import contextmanager, suppress
from statistics import median

import psutil

from benchmarks.measure import COMMAND, database, measure

# Each page has its own number and all of the common words. A row is a label, the words and the mode.
SEARCHES = [
    ("any, a rare word", "471", "any"),
    ("any, rare and common", "which page has the words 471", "any"),
    ("any, common words", "store index words", "any"),
    ("all, common words", "store index words", "all"),
]


def seconds_to_search(crawl, words, mode):
    """In one process, so that Python's start does not hide the query."""
    assert crawl.search(words, mode=mode), f"nothing was found for {words}"
    times = []
    for _ in range(7):
        started = time.perf_counter()
        crawl.search(words, mode=mode)
        times.append(time.perf_counter() - started)
    return median(times)


@contextmanager
def server_memory(folder):
    """Yields a list of samples of each PostgreSQL process's size, less the shared buffers that it has touched."""
    server = psutil.Process(int((folder / "ampelopsis-data/postgres/postmaster.pid").read_text().split()[0]))
    sizes, done = [0], threading.Event()

    def sample():
        while not done.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                sizes.extend(info.rss - info.shared for info in map(psutil.Process.memory_info, server.children()))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield sizes
    finally:
        done.set()
        sampler.join()


def search(bench, workloads=("10k", "100k")):
    indexing, searches = [], []
    for workload in workloads:
        with database() as (folder, crawl):
            pages = len(bench.crawl(workload, folder).pages)
            with server_memory(folder) as sizes:
                cost = measure([*COMMAND, "index"], folder)
            assert crawl.status().unindexed == 0
            print(
                f"index {pages:,} pages: {cost.wall:.1f} s, {cost.cpu:.1f} s of CPU; the largest process has "
                f"{cost.memory / 1e6:.0f} MB, and PostgreSQL's {max(sizes) / 1e6:.0f} MB (target: under 300)",
                flush=True,
            )
            indexing.append(cost)
            searches.append([seconds_to_search(crawl, words, mode) for _, words, mode in SEARCHES])
    small, large = workloads
    wall, cpu = indexing[1].wall / indexing[0].wall, indexing[1].cpu / indexing[0].cpu
    print(f"indexing {large} takes {wall:.1f}× as long as {small}, and {cpu:.1f}× the CPU (target: at most 12)")
    print(f"{'search, ms':24}{small:>9}{large:>9}")
    for (label, *_), before, after in zip(SEARCHES, *searches, strict=True):
        target = " (target: at most 3)" if "rare" in label else ""
        print(f"{label:24}{before * 1000:9.1f}{after * 1000:9.1f}  {after / before:.1f}×{target}")
    *_, by_any, by_all = searches[1]
    print(f"with common words after {large}, any takes {by_any / by_all:.2f}× as long as all (target: at most 1)")
