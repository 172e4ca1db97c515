"""What `audit` prints: first what it could not see, then the problems, then the totals."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from ampelopsis.audit.checks import MAX_FINDINGS
from ampelopsis.audit.report import Group, Report, groups
from ampelopsis.cli.options import again, is_temporary
from ampelopsis.cli.output.terminal import outliving_its_reader, say
from ampelopsis.model import SEVERITIES
from ampelopsis.text.figures import counted

# How many groups of one problem are shown, by its severity.
MAX_LINES = {"error": 20, "warning": 3, "notice": 2}
MAX_STALE_LINES = 20


@outliving_its_reader()
def show(report: Report, accept_file: str | None = None, written: Sequence[str] = ()) -> None:
    if report.gaps:
        say("The audit did not see the whole site" + (":" if report.claims_orphans else ", so it claims no orphans:"))
        for gap in report.gaps:
            say(f"  {gap}")
        say()
    is_cut = False
    for problem, found in groupby(groups(report.findings), attrgetter("problem")):
        is_cut |= _show_problem(report, problem, list(found))
    if report.stale:
        _show_stale(report, accept_file)
    totals = ", ".join(counted(report.count(severity), severity) for severity in SEVERITIES)
    totals += f", and {len(report.accepted):,} accepted" if accept_file else ""
    where = report.hosts[0] if len(report.hosts) == 1 else counted(len(report.hosts), "host")
    say(f"Checked {report.extent} of {where}: {totals}.")
    if report.previous_at:
        mended = ", ".join(f"{n:,} {name}" for name, n in Counter(each.problem for each in report.mended).items())
        since = f"{report.previous_at.astimezone():%Y-%m-%d %H:%M}"
        say(f"Since {since}: {len(report.new):,} new, {len(report.mended):,} mended{f' ({mended})' * bool(mended)}.")
    if report.unchecked_external:
        say(f"{counted(report.unchecked_external, 'URL')} on other hosts went unchecked. --external asks them.")
    if report.outside_base:
        say(f"{counted(report.outside_base, 'URL')} on this host but outside --base went unchecked.")
    if report.unjudged:
        say(f"{counted(report.unjudged, 'line')} of {accept_file} could not be judged from what the audit saw.")
    if report.updated:
        say(f"Updated {accept_file}: {counted(report.updated[0], 'line')} added, {report.updated[1]:,} dropped.")
    if written:
        say(f"Wrote {', '.join(written)}.")
    elif is_cut and not is_temporary():
        say(f"To see each finding: {again('sql', 'select * from findings')}")


def _show_stale(report: Report, path: str | None) -> None:
    say(f"{counted(len(report.stale), 'stale line')} in {path}, with nothing left to accept:")
    for line in report.stale[:MAX_STALE_LINES]:
        say(f"  line {line.number}: {line.text}")
    if report.stale[MAX_STALE_LINES:]:
        say(f"  and {len(report.stale) - MAX_STALE_LINES:,} more")
    say()


def _show_problem(report: Report, problem: str, found: list[Group]) -> bool:
    """Returns whether it left any finding out."""
    check, number = report.checks[problem], sum(len(group.findings) for group in found)
    count = f"the first {MAX_FINDINGS:,}" if problem in report.cut else f"{number:,}"
    say(f"{problem} ({check.severity}, {count}). {check.mend}".rstrip())
    if report.previous_at:
        found.sort(key=lambda group: not any(each.is_new for each in group.findings))
    shown = found[: MAX_LINES[check.severity]]
    for group in shown:
        first = group.findings[0]
        is_new = report.previous_at and any(each.is_new for each in group.findings)
        say(f"  {'[new] ' if is_new else ''}{group.title}")
        place = f", {first.place}" if first.place else ""
        say(f"    on {first.url}{place}{group.other_pages}")
    if len(found) > len(shown):
        say(f"  and {number - sum(len(group.findings) for group in shown):,} more")
    say()
    return number > len(shown)
