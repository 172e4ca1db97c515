"""./run bench [NAME...] [--runs N] [--pages FOLDER] [--against COMMIT] [--peers NAMES | --no-peers]

Starts its own nginx and database. With no name it runs all but `million`, which takes the longest.
Peers and other commits take turns with this checkout in 1k, web, extract, docs, 10k, chain and wide; other commits in
corpus too. `extract` is `web` with a five-field CSS extractor.
`folders` is the first half of `audit`, and its peer is lychee.
"""

import argparse
import compileall
import shutil
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.audit import LYCHEE
from benchmarks.measure import scratch
from benchmarks.web import DOCS, PACKAGES, Web
from benchmarks.workloads import PEERS, WORKLOADS, Bench
from compat.releases import in_history, install
from harness import ROOT

ON_PAGES = ("web", "extract", "markdown")
ON_MANUALS = {"docs", "storage", "corpus", "formats", "audit", "folders"}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("names", nargs="*", metavar="NAME", help=" ".join(WORKLOADS))
parser.add_argument("--runs", type=int, default=1, help="take the median of this many runs")
parser.add_argument("--against", action="append", default=[], metavar="COMMIT", help="also run this commit of ours")
parser.add_argument(
    "--pages",
    type=lambda text: Path(text).resolve(),
    metavar="FOLDER",
    help="the site for `web`, `extract` and `markdown`: a folder of HTML files, with an index.html",
)
choice = parser.add_mutually_exclusive_group()
choice.add_argument(
    "--peers",
    default=",".join(PEERS),
    metavar="NAMES",
    help="some of %(default)s; cold is Ampelopsis with no server yet",
)
choice.add_argument("--no-peers", action="store_true", help="run only Ampelopsis, and what --against names")
arguments = parser.parse_args()
names = arguments.names or [
    name for name in WORKLOADS if name not in ("million", "1k", "folders") and (name not in ON_PAGES or arguments.pages)
]
if (needy := [name for name in names if name in ON_PAGES]) and not (arguments.pages and arguments.pages.is_dir()):
    parser.error(f"{needy[0]} needs a folder of pages: --pages FOLDER")
if unknown := set(names) - WORKLOADS.keys():
    parser.error(f"no such workload: {', '.join(unknown)}")
peers = [] if arguments.no_peers else arguments.peers.lower().replace(",", " ").split()
if unknown := set(peers) - PEERS.keys():
    parser.error(f"no such peer: {', '.join(unknown)}. Choose from: {', '.join(PEERS)}")
if unknown := [commit for commit in arguments.against if not in_history(commit)]:
    parser.error(f"not in this clone's history: {', '.join(unknown)}")
has_wget2 = shutil.which("wget2") or "wget2" not in peers
has_docs = all(Path(root).is_dir() for root in DOCS.values()) or not ON_MANUALS & set(names)
if not (has_docs and has_wget2 and (shutil.which("nginx") or shutil.which("/usr/sbin/nginx"))):
    parser.error(f"first run: apt-get install {PACKAGES}")
if peers and {"audit", "folders"} & set(names) and not shutil.which("lychee"):
    parser.error(f"put lychee on PATH, or give --no-peers. To get it: {LYCHEE}")

# The other entrants are installed with their bytecode, and PYTHONDONTWRITEBYTECODE would leave this one without.
compileall.compile_dir(ROOT / "python", quiet=1)

with scratch() as folder:
    commits = {commit: install(commit, Path(mkdtemp(dir=folder))) for commit in arguments.against}
    web = Web(folder, arguments.pages)
    try:
        bench = Bench(web, arguments.runs, peers, commits)
        for name in names:
            print(f"\n== {name}", flush=True)
            WORKLOADS[name](bench)
    finally:
        web.close()
