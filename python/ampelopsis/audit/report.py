"""The result of an audit."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

from ampelopsis.audit import gaps
from ampelopsis.audit.accept.lines import AcceptLine
from ampelopsis.audit.checks import Check
from ampelopsis.audit.gaps import Gap
from ampelopsis.db import audit
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError
from ampelopsis.model import SEVERITIES, Finding, Severity
from ampelopsis.text.figures import counted

# In these, the fragment of the target is not part of the fault.
LINK_PROBLEMS = ("broken_link", "redirect_chain", "unverified_link")


class Group(NamedTuple):
    """One fault, on all the pages that have it: a broken link in a menu is one group."""

    problem: str
    severity: Severity
    # For a link within a page, only its fragment.
    target_url: str | None
    cause: str | None
    findings: list[Finding]

    @property
    def title(self) -> str:
        return ": ".join(filter(None, (self.target_url, self.cause))) or self.problem

    @property
    def other_pages(self) -> str:
        """Words to follow its first page. A page may have several findings, as with links to several fragments."""
        others = len({each.url for each in self.findings}) - 1
        return f", and {counted(others, 'more page')}" if others else ""


@dataclass
class Report:
    """What an audit found. `findings` are the rows of that view, less those that are `accepted`."""

    # Those on which a page was checked.
    hosts: list[str]
    # How many pages were checked.
    pages: int
    audited_at: datetime | None
    # When the audit before it was. With none, nothing is called new.
    previous_at: datetime | None
    checks: dict[str, Check]
    findings: list[Finding] = field(repr=False)
    # What the audit before had found, and is no longer so.
    mended: list[Finding] = field(repr=False)
    gaps: list[Gap]
    # How many URLs on other hosts were not asked.
    unchecked_external: int = 0
    # How many URLs are on a folder's host but outside its base. They are never asked.
    outside_base: int = 0
    # How many more URLs are other spellings of those pages, with the same bytes, as /a/index.html is of /a/.
    aliases: int = 0
    # The checks that had more findings than are kept.
    cut: list[str] = field(default_factory=list)
    accepted: list[Finding] = field(default_factory=list, repr=False)
    # The lines of the accept file whose findings are gone.
    stale: list[AcceptLine] = field(default_factory=list, repr=False)
    # How many more lines accepted nothing, but concern what the audit did not look at.
    unjudged: int = 0
    # How many lines were added to the accept file and how many dropped, if it was to be updated.
    updated: tuple[int, int] | None = None

    @classmethod
    def load(cls, session: Session, checks: dict[str, Check], host_ids: list[int] | None, is_folder: bool) -> Self:
        """The findings that the crawl has for these hosts, or for all."""
        findings, mended = (audit.findings(session, host_ids, name) for name in ("open", "mended"))
        unknown = {each.problem: each.severity for each in findings + mended if each.problem not in checks}
        checks = checks | {name: Check(name, severity, "", "", "") for name, severity in unknown.items()}
        return replace(cls.outline(session, checks, host_ids, is_folder), findings=findings, mended=mended)

    @classmethod
    def outline(cls, session: Session, checks: dict[str, Check], host_ids: list[int] | None, is_folder: bool) -> Self:
        """What was checked and what was missed, without the findings, which may be many."""
        hosts, state = audit.hosts(session, host_ids), audit.state(session)
        missed = gaps.of_hosts(hosts, is_folder)
        external, outside = missed.pop("external", None), missed.pop("outside_base", None)
        return cls(
            hosts=[each.host for each in hosts if each.pages],
            pages=sum(each.pages for each in hosts),
            audited_at=max(filter(None, (each.audited_at for each in hosts)), default=None),
            previous_at=max(filter(None, (each.previous_at for each in hosts)), default=None),
            checks=checks,
            findings=[],
            mended=[],
            gaps=list(missed.values()),
            unchecked_external=external.number if external else 0,
            outside_base=outside.number if outside else 0,
            aliases=sum(each.aliases for each in hosts),
            cut=state.cut if state else [],
        )

    @property
    def new(self) -> list[Finding]:
        """What the audit before did not have."""
        return [each for each in self.findings if each.is_new] if self.previous_at else []

    @property
    def claims_orphans(self) -> bool:
        """False if part of the site was not seen, from which any page may have a link."""
        return not any(gap.hides_links for gap in self.gaps)

    @property
    def extent(self) -> str:
        """How many pages were checked, in words."""
        return counted(self.pages, "page") + (f" (at {self.pages + self.aliases:,} URLs)" if self.aliases else "")

    def count(self, severity: Severity) -> int:
        return sum(each.severity == severity for each in self.findings)

    def fails(self, fail_on: str = "error") -> bool:
        """Whether there is a finding of that severity or worse. With "never" there is none."""
        return any(map(self.count, failing(fail_on)))

    def write(self, path: str | Path, fail_on: str = "error") -> None:
        """Writes .html, .json, .csv, .xlsx, or JUnit .xml, whose cases fail where `fails(fail_on)` does."""
        from ampelopsis.audit.formats import ReportFile

        ReportFile(path).write(self, fail_on)


def failing(fail_on: str) -> tuple[Severity, ...]:
    """That severity and the worse ones."""
    if fail_on not in (*SEVERITIES, "never"):
        raise UsageError(f"{fail_on!r} is not a severity. Choose from: {', '.join(SEVERITIES)}, never.")
    return () if fail_on == "never" else SEVERITIES[: SEVERITIES.index(fail_on) + 1]


def groups(findings: Iterable[Finding]) -> list[Group]:
    """The worst first, then by problem, then those on the most pages."""
    found: dict[tuple[str | None, ...], Group] = {}
    for each in findings:
        page, mark, fragment = (each.target_url or "").partition("#")
        target = each.target_url
        if each.problem == "broken_fragment":
            target = mark + fragment if page == each.url else target
        elif each.problem in LINK_PROBLEMS:
            target = page
        key = each.problem, target, each.cause
        found.setdefault(key, Group(each.problem, each.severity, target, each.cause, [])).findings.append(each)
    return sorted(found.values(), key=lambda g: (SEVERITIES.index(g.severity), g.problem, -len(g.findings)))
