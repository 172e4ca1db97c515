"""JUnit XML: a suite for each check, and in it a case for each group of findings, or one that passes."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import UTC
from typing import IO
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from ampelopsis.audit.checks import Check
from ampelopsis.audit.formats.wording import limits, visible
from ampelopsis.audit.report import Group, Report, groups

# Of one case. CI systems refuse very long texts.
MAX_PAGES = 200
MAX_NAME = 250


def write(file: IO[bytes], report: Report, failing: Collection[str]) -> None:
    """Findings whose severity is not among `failing` are the output of cases that pass."""
    root = Element("testsuites", name="ampelopsis audit")
    checked = f"Checked {report.extent} of {', '.join(report.hosts)}."
    stale = [f"Line {line.number} of the accept file is stale: {line.text}" for line in report.stale]
    _add(_first_case(root), "system-out", "\n".join([*limits(report), checked, *stale]))
    found: dict[str, list[tuple[Group, bool]]] = defaultdict(list)
    for findings, is_accepted in ((report.findings, False), (report.accepted, True)):
        for group in groups(findings):
            found[group.problem].append((group, is_accepted))
    for name, check in report.checks.items():
        suite = _add(root, "testsuite", name=name)
        if name == "orphan" and not (found[name] or report.claims_orphans):
            _add(_case(suite, "not judged"), "skipped", message="The audit did not see the whole site.")
        elif not found[name]:
            _case(suite, "no findings")
        _add_groups(suite, check, found[name], failing)
    for suite in root if report.audited_at else ():
        suite.set("timestamp", f"{report.audited_at and report.audited_at.astimezone(UTC):%Y-%m-%dT%H:%M:%S}")
    _finish(file, root)


def write_failure(file: IO[bytes], message: str) -> None:
    root = Element("testsuites", name="ampelopsis audit")
    _add(_first_case(root), "error", message, message=message, type="no_audit")
    _finish(file, root)


def _add_groups(suite: Element, check: Check, found: list[tuple[Group, bool]], failing: Collection[str]) -> None:
    names: Counter[str] = Counter()
    for group, is_accepted in found:
        name = group.title[:MAX_NAME] + " (accepted)" * is_accepted
        # GitLab keeps only one of the cases that have the same name.
        names[name] += 1
        case = _case(suite, name + f" ({names[name]})" * (names[name] > 1))
        message = f"{group.title} on {group.findings[0].url}{group.other_pages}"
        unlisted = len(group.findings) - MAX_PAGES
        pages = [", ".join(filter(None, (each.url, each.place))) for each in group.findings[:MAX_PAGES]]
        pages += [f"and {unlisted:,} more"] * (unlisted > 0)
        text = "\n".join([f"{group.severity}: {group.title}", f"{check.why} {check.mend}".strip(), *pages])
        if is_accepted:
            _add(case, "skipped", message=f"Accepted: {message}")
        elif group.severity in failing:
            _add(case, "failure", text, message=message, type=group.severity)
        else:
            _add(case, "system-out", text)


def _first_case(root: Element) -> Element:
    return _case(_add(root, "testsuite", name="site"), "pages can be read")


def _case(suite: Element, name: str) -> Element:
    return _add(suite, "testcase", classname=f"audit.{suite.get('name')}", name=name, time="0")


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    element = SubElement(parent, tag, {name: visible(value) for name, value in attributes.items()})
    # Jenkins and GitLab would publish the file that [[ATTACHMENT|path]] names.
    element.text = visible(text).replace("[[ATTACHMENT", "[[ ATTACHMENT") or None
    return element


def _finish(file: IO[bytes], root: Element) -> None:
    totals = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, *root):
        element.attrib |= {name: str(len(list(element.iter(tag)))) for name, tag in totals.items()} | {"time": "0"}
    indent(root)
    ElementTree(root).write(file, "utf-8", xml_declaration=True)
    file.write(b"\n")
