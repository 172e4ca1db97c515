"""Reading an accept file, applying it to a report, and writing it from one."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

from ampelopsis.audit.accept import lines
from ampelopsis.audit.accept.lines import AcceptLine
from ampelopsis.audit.accept.patterns import ANY, PatternIndex, spellings
from ampelopsis.audit.accept.staleness import AuditCoverage
from ampelopsis.audit.checks import Check, in_force
from ampelopsis.audit.report import LINK_PROBLEMS, Report
from ampelopsis.config.settings import Settings
from ampelopsis.db.audit_answers import UrlAnswer, of_own_hosts
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError
from ampelopsis.export import output_files
from ampelopsis.model import Finding
from ampelopsis.text.decoding import read_text

HEADER = [
    "# Findings that fail no audit. A line is: PROBLEM PAGE [TARGET] [# remark]",
    "# A * stands for any text. Write a space in a URL as %20, and a * as %2A.",
    "",
]


def open_accept_file(path: str | Path | None, update: bool, settings: Settings) -> Callable[[Report, Session], Report]:
    """Reads the file, if there is one, and returns what applies it to a report of the session's crawl."""
    if path is None:
        if update:
            raise UsageError("Name the file to update, with --accept FILE.")
        return lambda report, _: report
    file = AcceptFile(path, in_force(settings), update)
    return lambda report, session: file.apply(report, lambda: of_own_hosts(session))


class AcceptFile:
    """Making it raises UsageError for a bad line. With `update` it need not exist, and `apply` writes it."""

    def __init__(self, path: str | Path, checks: Mapping[str, Check], update: bool = False) -> None:
        self._path, self._update = os.path.expanduser(path), update
        if update:
            if not self._path or os.path.isdir(self._path) or output_files.is_stream(self._path):
                raise UsageError(f"Cannot write {self._path!r}. Name a file, such as accepted.txt.")
            output_files.check_writable(self._path)
        self._is_new = update and not os.path.exists(self._path)
        self._texts = HEADER if self._is_new else read_text(self._path).removesuffix("\n").split("\n")
        by_name = {name.lower(): check for name, check in checks.items()}
        self._lines: list[AcceptLine] = []
        for number, text in enumerate(self._texts, 1):
            if update and "\ufffd" in text:
                raise UsageError(f"{path}, line {number}: an update would lose a letter. Save the file as UTF-8.")
            try:
                self._lines += filter(None, [lines.parse(number, text, by_name)])
            except ValueError as error:
                raise UsageError(f"{path}, line {number}: {error}") from None

    def apply(self, report: Report, answers: Callable[[], list[UrlAnswer]]) -> Report:
        """The report with its `accepted` findings set apart, and its `stale` lines."""
        findings, accepted, unused = self._match(report)
        coverage = AuditCoverage(report, answers() if unused else [])
        stale = list(filter(coverage.could_judge, unused))
        report = replace(report, findings=findings, accepted=accepted, stale=stale, unjudged=len(unused) - len(stale))
        return self._rewrite(report) if self._update else report

    def _match(self, report: Report) -> tuple[list[Finding], list[Finding], list[AcceptLine]]:
        """The findings that no line accepts, those that one does, and the lines that accept none."""
        keys = [(line.problem, line.page, line.target or ANY) for line in self._lines]
        pages, targets = (_matcher([key[field] for key in keys], set(report.hosts)) for field in (1, 2))
        known, used = set(keys), set()
        findings: list[Finding] = []
        accepted: list[Finding] = []
        for each in report.findings:
            target = each.target_url or ""
            fitting = targets(target) | targets(target.partition("#")[0] if each.problem in LINK_PROBLEMS else target)
            hits = known.intersection(product((each.problem, ANY), pages(each.url), fitting))
            used |= hits
            (accepted if hits else findings).append(each)
        return findings, accepted, [line for line, key in zip(self._lines, keys, strict=True) if key not in used]

    def _rewrite(self, report: Report) -> Report:
        """Adds a line for each finding, and drops the stale lines that are no patterns. No remark is lost."""
        dropped = {line.number: line for line in report.stale if not line.is_pattern}
        texts, stale = [], []
        patterns = {line.number: line for line in report.stale if line.is_pattern}
        for number, text in enumerate(self._texts, 1):
            if number not in dropped:
                texts.append(text)
            elif dropped[number].remark:
                texts.append(f"# mended: {text.strip()}")
            if number in patterns:
                stale.append(patterns[number]._replace(number=len(texts)))
        added = sorted({lines.line_for(each, report.hosts) for each in report.findings})
        if added or dropped or self._is_new:
            with output_files.plain_errors(self._path):
                end = "\r\n" if not self._is_new and b"\r\n" in Path(self._path).read_bytes() else "\n"
                with output_files.output(self._path) as file:
                    file.write("".join(text + end for text in texts + added).encode())
        accepted = report.accepted + report.findings
        return replace(report, findings=[], accepted=accepted, stale=stale, updated=(len(added), len(dropped)))


def _matcher(patterns: list[str], hosts: set[str]) -> Callable[[str], frozenset[str]]:
    """A function from a URL to those of the patterns that fit it, in full or as a path."""
    index = PatternIndex(patterns)
    return cache(lambda url: frozenset(each for name in spellings(url, hosts) for each in index.matching(name)))
