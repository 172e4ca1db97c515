"""The checks: those in sql/checks/, and the user's [check:NAME] sections.

A built-in check is one file. Its first lines give its severity, why it matters and how to mend it, and its query gives
url, target_url, place and cause from the tables that sql/routines/96_audit.sql describes.
"""

import hashlib
import re
from typing import Any, NamedTuple

from ampelopsis.config.settings import Settings
from ampelopsis.db import audit, read_only
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError
from ampelopsis.model import SEVERITIES, Severity

# Of one check.
MAX_FINDINGS = 200_000


class Check(NamedTuple):
    name: str
    severity: Severity
    why: str
    mend: str
    query: str
    is_built_in: bool = False


def built_in() -> dict[str, Check]:
    """By name, the worst first."""
    found = []
    for name, text in audit.check_files().items():
        fields: dict[str, Any] = dict(re.findall(r"(?m)^-- (severity|why|mend): (.*)$", text))
        found.append(Check(name, query=text, is_built_in=True, **fields))
    return {each.name: each for each in sorted(found, key=lambda check: SEVERITIES.index(check.severity))}


def in_force(settings: Settings) -> dict[str, Check]:
    """The built-in checks and the user's, by name."""
    checks = built_in()
    for name, section in (settings.check or {}).items():
        if name in checks:
            raise UsageError(f"[check:{name}]: a built-in check has that name. Choose another.")
        fields: dict[str, Any] = {"why": "", "mend": ""} | dict(section)
        checks[name] = Check(name, **fields)
    return checks


def are_current(session: Session, settings: Settings) -> bool:
    """Whether the findings are of the crawl as it stands, and of each of the user's checks as it is now written."""
    state = audit.state(session)
    if not (state and state.is_current):
        return False
    return not settings.check or set(_digests(in_force(settings))) <= set(state.own_checks)


def _digests(checks: dict[str, Check]) -> list[str]:
    """For each of the user's checks, a digest of all that decides its findings."""
    own = [f"{each.name}\n{each.severity}\n{each.query}" for each in checks.values() if not each.is_built_in]
    return [hashlib.sha256(text.encode()).hexdigest() for text in own]


def validate(session: Session, checks: dict[str, Check]) -> None:
    """Raises UsageError if one of the user's queries cannot run. It runs none."""
    for check in checks.values():
        try:
            if not check.is_built_in and "url" not in read_only.check(session, check.query):
                raise UsageError("Its query must give a column named url, and may give target_url and detail.")
        except UsageError as error:
            raise UsageError(f"[check:{check.name}]: {error}") from None


def run(session: Session, checks: dict[str, Check], external: bool) -> None:
    """Runs the checks within an audit's transaction, and records their findings."""
    audit.begin_checks(session)
    numbers = {
        name: audit.run_check(session, name, check.severity, check.query, MAX_FINDINGS)
        for name, check in checks.items()
        if check.is_built_in
    }
    audit.end_built_in_checks(session)
    numbers |= {name: _run_users(session, check) for name, check in checks.items() if not check.is_built_in}
    cut = [name for name, number in numbers.items() if number >= MAX_FINDINGS]
    audit.record(session, list(checks), cut, external, _digests(checks))


def _run_users(session: Session, check: Check) -> int:
    causes: dict[tuple[str, Any], Any] = {}
    names: list[str] = []
    try:
        for row in read_only.stream(session, check.query, as_text=True):
            if isinstance(row, list):
                names = [column.name for column in row]
            elif (fields := dict(zip(names, row, strict=True)))["url"] and len(causes) < MAX_FINDINGS:
                causes.setdefault((fields["url"], fields.get("target_url")), fields.get("detail"))
    except UsageError as error:
        raise UsageError(f"[check:{check.name}]: {error}") from None
    audit.add_findings(session, check.name, check.severity, causes)
    return len(causes)
