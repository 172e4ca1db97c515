"""URLs that failed or were skipped, with the pages that point to them."""

from starlette.responses import Response

from ampelopsis.analysis.advice import advice_for
from ampelopsis.console.context import RequestContext
from ampelopsis.console.listing import Screenful, Tally
from ampelopsis.db import console_overview, console_urls
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError
from ampelopsis.model import FAILED_REASONS, FLAWED_REASONS, SKIPPED_REASONS

KINDS = {"failed": FAILED_REASONS, "skipped": SKIPPED_REASONS, "flawed": FLAWED_REASONS}
ROWS = 25
REFERRERS = 3
# A reason is counted this far beyond the rows that are shown, so a page costs no more in a big crawl.
COUNTED = 1000


def host_id(session: Session, name: str) -> int:
    """A host's id. Raises UsageError if the crawl has no such host."""
    if (found := console_overview.host_id(session, name)) is None:
        raise UsageError("The crawl has no such site. Choose one under Sites.")
    return found


def problems(context: RequestContext) -> Response:
    """Lists the URLs with one kind of problem, narrowed by reason or by host if asked."""
    kind = context.text("kind") if context.text("kind") in KINDS else "failed"
    reason = context.text("reason") if context.text("reason") in KINDS[kind] else ""
    host, skip = context.text("host"), context.number("skip", 10**9)
    most = skip + COUNTED
    with context.console.reading() as crawl:
        session, status = crawl.connect(), crawl.status()
        only_host = host_id(session, host) if host else None
        counts = console_urls.count_reasons(session, KINDS[kind], only_host, cap=most + 1)
        reasons = [reason] if reason else list(counts)
        rows = console_urls.problems(session, reasons, only_host, offset=skip, limit=ROWS + 1, referrers=REFERRERS + 1)
    tallies = {name: Tally.capped(count, most) for name, count in counts.items()}
    total = sum((tallies.get(name, Tally(0)) for name in reasons), Tally(0))
    if not (total.is_exact or host or len(reasons) < len(counts) or kind == "flawed"):
        total = Tally(status.failed if kind == "failed" else status.skipped)
    return context.render(
        "problems.html",
        kind=kind,
        reason=reason,
        host=host,
        counts=tallies,
        listed=Screenful(rows, skip, total, ROWS),
        referrers=REFERRERS,
        queued=status.queued,
        query=console_overview.problems_query([reason] if reason else KINDS[kind], host),
        advice_for=advice_for,
    )
