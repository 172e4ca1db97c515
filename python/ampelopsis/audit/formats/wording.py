"""Words that the formats share."""

import re

from ampelopsis.audit.checks import MAX_FINDINGS
from ampelopsis.audit.report import Report
from ampelopsis.text.figures import counted

_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Escapes the characters that XML forbids, and those that would reorder the text around them."""
    return _UNSEEN.sub(lambda char: char[0].encode("unicode_escape").decode(), text)


def limits(report: Report) -> list[str]:
    """What the audit did not look at, a line each."""
    found = [str(gap) for gap in report.gaps]
    found += [f"{name} has more findings than the first {MAX_FINDINGS:,}, which are here" for name in report.cut]
    if report.unchecked_external:
        found.append(f"{counted(report.unchecked_external, 'URL')} on other hosts went unchecked")
    if report.outside_base:
        found.append(f"{counted(report.outside_base, 'URL')} outside the folder's base went unchecked")
    return found
