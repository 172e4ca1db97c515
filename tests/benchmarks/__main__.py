"""./run bench [NAME...] [--runs N]

Starts its own nginx and database. With no name it runs all but `million`, which takes the longest.
"""

import argparse
import shutil
from pathlib import Path

from benchmarks.measure import scratch
from benchmarks.web import DOCS, PACKAGES, Web
from benchmarks.workloads import WORKLOADS, Bench

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("names", nargs="*", metavar="NAME", help=" ".join(WORKLOADS))
parser.add_argument("--runs", type=int, default=1, help="take the median of this many runs")
parser.add_argument("--no-peers", action="store_true", help="run only Ampelopsis")
arguments = parser.parse_args()
names = arguments.names or [name for name in WORKLOADS if name not in ("million", "1k")]
if unknown := set(names) - WORKLOADS.keys():
    parser.error(f"no such workload: {', '.join(unknown)}")
has_docs = all(Path(root).is_dir() for root in DOCS.values()) or not {"docs", "storage"} & set(names)
if not (has_docs and shutil.which("wget2") and (shutil.which("nginx") or shutil.which("/usr/sbin/nginx"))):
    parser.error(f"first run: apt-get install {PACKAGES}")

with scratch() as folder:
    web = Web(folder)
    try:
        bench = Bench(web, arguments.runs, peers=not arguments.no_peers)
        for name in names:
            print(f"\n== {name}", flush=True)
            WORKLOADS[name](bench)
    finally:
        web.close()
