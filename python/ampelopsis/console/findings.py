"""The audit's findings. The checks catch up in the background, on what is stored: they make no request."""

from collections.abc import Mapping
from typing import Any

from starlette.responses import Response

from ampelopsis.audit import checks
from ampelopsis.audit.formats.wording import limits
from ampelopsis.audit.report import LINK_PROBLEMS, Report
from ampelopsis.console import downloads
from ampelopsis.console.context import RequestContext
from ampelopsis.console.listing import MOST, ROWS, Screenful, Tally
from ampelopsis.db import audit, console_results
from ampelopsis.db.session import Session
from ampelopsis.model import SEVERITIES, Status

GOAL = "facts"
# The first check of a bigger crawl takes long, so it waits to be asked for.
MAX_UNASKED = 100_000


def findings(context: RequestContext) -> Response:
    """Shows the problems by severity, or one problem's findings, or those with one target."""
    problem, target = context.text("problem"), context.text("target")
    if downloads.asked(context):
        return _download(context, problem, target)
    with context.console.reading() as crawl:
        session = crawl.connect()
        # Before the findings are read, so that a page which says that they are current shows them all.
        progress = _catch_up(context, session, crawl.status())
        report = Report.outline(session, checks.in_force(crawl.config.local), None, is_folder=False)
        counts = console_results.finding_counts(session, MOST + 1)
        tallies = {each.problem: Tally.capped(each.number) for each in counts}
        listed = _of_problem(context, session, problem, target, tallies.get(problem, Tally(0))) if problem else {}
    problems = {
        severity: {each.problem: tallies[each.problem] for each in counts if each.severity == severity}
        for severity in SEVERITIES
    }
    return context.render(
        "findings.html",
        report=report,
        missed=limits(report),
        problems=problems,
        totals={severity: sum(found.values(), Tally(0)) for severity, found in problems.items()},
        severity=next((each.severity for each in counts if each.problem == problem), None),
        problem=problem,
        target=target,
        **progress,
        **listed,
    )


def _download(context: RequestContext, problem: str, target: str) -> Response:
    order = ["problem", "target_url", "url"]
    if not (target and problem in LINK_PROBLEMS):
        return downloads.of_view(context, "findings", order=order, problem=problem, target_url=target)

    def has_target(row: Mapping[str, Any]) -> bool:
        return str(row["target_url"]).partition("#")[0] == target

    return downloads.of_view(context, "findings", order=order, keep=has_target, problem=problem)


def _catch_up(context: RequestContext, session: Session, status: Status) -> Mapping[str, Any]:
    """Starts the checks if they are due, and tells how they stand."""
    indexer, was_checked = context.console.indexer, audit.state(session) is not None
    behind = bool(status.pages or was_checked) and indexer.is_behind(session, GOAL)
    has_begun = was_checked or indexer.mode == GOAL or context.text("check")
    awaits_consent = status.pages > MAX_UNASKED and not has_begun
    # A poll must neither chase a running crawl nor repeat a pass that failed.
    is_repeat = context.text("poll") and indexer.mode == GOAL and (indexer.error or status.outlook == "working")
    if behind and not (awaits_consent or is_repeat):
        indexer.catch_up(GOAL, patience=0.3)
    running, is_ours = indexer.running, indexer.mode == GOAL
    behind = behind and indexer.is_behind(session, GOAL)
    return {
        "pages": status.pages,
        "was_checked": audit.state(session) is not None,
        "awaits_consent": awaits_consent,
        "behind": behind,
        "checking": behind and running and not awaits_consent,
        # None while the indexer is busy with another goal.
        "share": indexer.share if is_ours else None,
        "error": indexer.error if behind and is_ours else None,
    }


def _of_problem(
    context: RequestContext, session: Session, problem: str, target: str, total: Tally
) -> Mapping[str, Any]:
    """Findings that share a target are one row, where they are few enough to be read at each look."""
    skip, is_grouped = context.number("skip"), total.is_exact and not target
    any_fragment = problem in LINK_PROBLEMS
    if target:
        total = Tally.capped(console_results.count_of_target(session, problem, target, any_fragment, MOST + 1))
    if is_grouped:
        found = console_results.findings_by_target(session, problem, any_fragment, skip, ROWS + 1)
    else:
        found = console_results.findings(session, problem, target or None, any_fragment, skip, ROWS + 1)
    return {"listed": Screenful(found, skip, None if is_grouped else total), "total": total}
