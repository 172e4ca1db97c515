"""Auditing the manuals as folders, beside lychee; and how an audit's time grows with the site."""

import json
import shutil
from pathlib import Path
from statistics import median

from benchmarks.measure import COMMAND, database, measure, one, scratch
from benchmarks.web import DOCS

LYCHEE = "micromamba install -c conda-forge lychee"
HEADING = f"{'':36}{'pages':>9}{'wall s':>9}"


def _ours(root):
    """The whole command, which makes and removes its database."""
    with scratch() as folder:
        cost = measure([*COMMAND, "audit", root, "--fail-on", "never", "-o", "report.html"], folder)
        assert (folder / "report.html").exists(), "there is no report"
        return cost


def _lychee(root):
    options = ["--offline", "--include-fragments", "--no-progress", "--root-dir", root]
    options += ["--format", "json", "--output", "report.json"]
    with scratch() as folder:
        cost = measure([shutil.which("lychee"), *options, f"{root}/**/*.html"], folder, statuses=(0, 2))
        assert json.loads((folder / "report.json").read_text())["total"], "lychee checked no link"
        return cost


def audit_folders(bench):
    """They take turns at each folder, so that a slow spell of the machine falls on both."""
    entrants = {"ampelopsis": _ours} | ({"lychee": _lychee} if bench.peers else {})
    totals = dict.fromkeys(entrants, 0.0)
    print(HEADING)
    for root in DOCS.values():
        rounds = [{name: run(root) for name, run in entrants.items()} for _ in range(bench.runs)]
        files = sum(1 for _ in Path(root).rglob("*.html"))
        for name in entrants:
            wall = median(each[name].wall for each in rounds)
            totals[name] += wall
            print(f"{f'{Path(root).parent.name}, {name}':36}{files:9,}{wall:9.2f}", flush=True)
    if "lychee" in totals:
        print(f"the three folders take {totals['ampelopsis'] / totals['lychee']:.2f}× lychee's time; the target is 2×")


def _served(bench, workload):
    with database() as (folder, crawl):
        settings = ["--set", "delay=0", "--set", "max_conn_per_host=8", "--fail-on", "never"]
        cost = measure([*COMMAND, "audit", *settings, *bench.web.seeds(workload)], folder)
        pages, _ = bench.web.take_log()
        assert one(crawl, "select sum(pages) from amp_audit") == len(pages), "not every page was checked"
        return cost, len(pages)


def audit_growth(bench, workloads=("10k", "100k")):
    rounds = [[_served(bench, workload) for workload in workloads] for _ in range(bench.runs)]
    walls = []
    print(f"{HEADING}{'CPU s':>8}")
    for workload, runs in zip(workloads, zip(*rounds, strict=True), strict=True):
        walls.append(median(cost.wall for cost, _ in runs))
        print(f"{workload:36}{runs[0][1]:9,}{walls[-1]:9.2f}{median(cost.cpu for cost, _ in runs):8.1f}")
    print(f"{workloads[1]} takes {walls[1] / walls[0]:.1f}× the time of {workloads[0]}; the target is 12×")


def audit(bench):
    audit_folders(bench)
    audit_growth(bench)
