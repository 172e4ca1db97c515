"""URLs that failed or were skipped, with the pages that point to them."""

from starlette.responses import Response

from ampelopsis.console.context import Visit
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError
from ampelopsis.model import FAILED_REASONS, FLAWED_REASONS, SKIPPED_REASONS

KINDS = {"failed": FAILED_REASONS, "skipped": SKIPPED_REASONS, "flawed": FLAWED_REASONS}
ROWS = 25
REFERRERS = 3
# The index on reasons has no key to go on from within a host, so counts and offsets stop here.
MOST = 1000


def host_id(session: Session, name: str) -> int:
    for found, _ in session.rows("console_host", name):
        return int(found)
    raise UsageError("The crawl has no such site. Choose one under Sites.")


def problems(visit: Visit) -> Response:
    kind = visit.text("kind") if visit.text("kind") in KINDS else "failed"
    reason = visit.text("reason") if visit.text("reason") in KINDS[kind] else ""
    host, skip = visit.text("host"), visit.number("skip", MOST - ROWS)
    with visit.console.reading() as crawl:
        session, queued = crawl.connect(), crawl.status().queued
        hosts = (host_id(session, host),) * 2 if host else (0, 2**31 - 1)
        counts: dict[str, int] = dict(session.rows("console_reasons", list(KINDS[kind]), *hosts, MOST))
        rows = session.dicts(
            "console_problems", [reason] if reason else list(counts), *hosts, skip, ROWS, REFERRERS + 1
        )
    total = counts.get(reason, 0) if reason else sum(counts.values())
    return visit.render(
        "problems.html",
        kind=kind,
        reason=reason,
        host=host,
        counts=counts,
        rows=rows,
        skip=skip,
        step=ROWS,
        most=MOST,
        total=min(total, MOST),
        referrers=REFERRERS,
        queued=queued,
    )
