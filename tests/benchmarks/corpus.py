"""Exporting the manuals as Markdown: the first time, and again with nothing changed."""

import sys
from statistics import median

from benchmarks.measure import COMMAND, database_of, measure

HEADING = f"{'':32}{'files':>8}{'wall s':>9}{'CPU s':>8}{'of it DB':>9}{'peak MB':>9}"
FIGURES = ("wall", "cpu", "database_cpu", "memory")


def export_twice(bench, python):
    """Returns the number of files, and the costs of the two exports. The first includes any indexing."""
    command = [python, *COMMAND[1:]]
    with database_of(python) as (folder, stored_pages):
        bench.crawl("docs", folder, command=command)
        costs, files = [], []
        for _ in range(2):
            costs.append(measure([*command, "export", "-o", "corpus/"], folder))
            files.append({path: path.stat().st_mtime_ns for path in (folder / "corpus").rglob("*.md")})
        assert files[0] == files[1], "the second export changed files"
        assert len(files[0]) == stored_pages(), "not every page has a file"
        return len(files[0]), costs


def corpus(bench):
    entrants = {"ampelopsis": sys.executable} | {f"at {name:.20}": python for name, python in bench.commits.items()}
    rounds = [{label: export_twice(bench, python) for label, python in entrants.items()} for _ in range(bench.runs)]
    print(HEADING)
    medians = {}
    for label in entrants:
        for turn, name in enumerate(("first", "again")):
            costs = [each[label][1][turn] for each in rounds]
            wall, cpu, database, memory = (median(getattr(cost, figure) for cost in costs) for figure in FIGURES)
            medians[label, name] = wall, cpu
            figures = f"{rounds[0][label][0]:8,}{wall:9.2f}{cpu:8.1f}{database:9.1f}{memory / 1e6:9.0f}"
            print(f"{f'{label}, {name}':32}{figures}")
    for label in list(entrants)[1:]:
        for name in ("first", "again"):
            (wall, cpu), (their_wall, their_cpu) = medians["ampelopsis", name], medians[label, name]
            print(f"{name}: {wall / their_wall:.2f}× the time {label}, and {cpu / their_cpu:.2f}× the CPU")
