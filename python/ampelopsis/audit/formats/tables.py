"""Findings as rows, with the columns of their view: JSON, CSV and a workbook."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO, Any

from ampelopsis.audit.formats.wording import limits
from ampelopsis.audit.report import Report, groups
from ampelopsis.db.query import Column
from ampelopsis.export import csv, xlsx
from ampelopsis.export.values import to_json
from ampelopsis.model import SEVERITIES, Finding

COLUMNS = ("url", "problem", "severity", "target_url", "detail", "first_seen_at", "is_new")


def _rows(findings: Iterable[Finding]) -> Iterator[tuple[Any, ...]]:
    """The worst first."""
    for each in sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), finding.problem)):
        yield tuple(getattr(each, name) for name in COLUMNS)


def write_json(file: IO[bytes], report: Report) -> None:
    rows = (to_json(dict(zip(COLUMNS, row, strict=True))) for row in _rows(report.findings))
    file.write(("[" + ",\n ".join(rows) + "]\n").encode(errors="backslashreplace"))


def write_csv(file: IO[bytes], report: Report) -> None:
    rows = ((*texts, seen.isoformat(), str(is_new).lower()) for *texts, seen, is_new in _rows(report.findings))
    csv.write(file, [Column(name, False) for name in COLUMNS], rows)


def write_xlsx(file: IO[bytes], report: Report) -> None:
    summary: list[tuple[str, Any]] = [("not seen", line) for line in limits(report)]
    summary += [("hosts", ", ".join(report.hosts)), ("audited_at", report.audited_at), ("pages", report.pages)]
    summary += [(f"{severity}s", report.count(severity)) for severity in SEVERITIES]
    summary.append(("accepted", len(report.accepted)))
    if report.previous_at:
        summary += [("previous_at", report.previous_at), ("new", len(report.new)), ("mended", len(report.mended))]
    numbers = Counter(each.problem for each in report.findings)
    faults = Counter(group.problem for group in groups(report.findings))
    checks = [
        (name, check.severity, numbers[name], faults[name], check.why, check.mend)
        for name, check in report.checks.items()
    ]
    sheets: list[xlsx.Sheet] = [
        ("Findings", COLUMNS, _rows(report.findings)),
        ("Summary", ("name", "value"), summary),
        ("Checks", ("problem", "severity", "findings", "distinct", "why", "mend"), checks),
    ]
    others = {"Mended": report.mended, "Accepted": report.accepted}
    xlsx.write_sheets(file, sheets + [(name, COLUMNS, _rows(found)) for name, found in others.items() if found])
