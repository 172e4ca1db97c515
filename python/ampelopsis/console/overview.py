"""The front page, and the list of sites."""

from datetime import datetime
from statistics import fmean

from starlette.responses import Response

from ampelopsis.config.precedence import changes
from ampelopsis.config.settings import ROOT
from ampelopsis.console.charts import chart
from ampelopsis.console.context import RequestContext
from ampelopsis.console.rules_page import welcome
from ampelopsis.db import console_overview, console_sites, console_urls, rules
from ampelopsis.db.console_overview import OutcomeCount
from ampelopsis.db.console_sites import SiteRow
from ampelopsis.db.session import Session
from ampelopsis.model import Status

SAMPLE = 500
SITES, WORKERS = 6, 12
# The overview looks at this many sites of each kind, and counts this many URLs past the page limit.
NOTABLE, COUNTED = 50, 500
HOSTS = 50
# Hosts out of scope have no index to skip them by, so a page looks no further than this.
HOST_WINDOW = 1000


def _ending(sites: list[SiteRow], at_limit: bool) -> str:
    """The phase of a crawl that has nothing queued."""
    failed = [site for site in sites if site.trouble and site.trouble.is_final]
    if not failed:
        return "limited" if at_limit else "complete"
    is_whole = len(sites) < NOTABLE and not any(site.pages for site in sites if site not in failed)
    return "failed" if is_whole else "partial"


def _phase(session: Session, status: Status, is_running: bool, waits_until: datetime | None) -> str:
    """The phase of a crawl that is not complete."""
    if status.queued and not console_sites.has_unpaused_work(session):
        return "paused"
    if not status.queued and console_overview.is_paused(session):
        return "paused"
    if waits_until and not status.unparsed:
        return "waiting"
    return "crawling" if is_running else "ready"


def _by_class(outcomes: list[OutcomeCount]) -> dict[str, list[OutcomeCount]]:
    """Groups outcomes under "2xx" to "5xx". A 304 is no redirect, so it goes under "304"; all else is under ""."""
    classes: dict[str, list[OutcomeCount]] = {name: [] for name in ("2xx", "304", "3xx", "4xx", "5xx", "")}
    for each in outcomes:
        status = each.status or 0
        classes.get("304" if status == 304 else f"{status // 100}xx", classes[""]).append(each)
    return classes


def overview(context: RequestContext) -> Response:
    """Shows the crawl's progress, charts, main hosts and workers."""
    runner, series = context.console.runner, context.console.sampler.series()
    with context.console.reading() as crawl:
        session, status = crawl.connect(), crawl.status()
        sites = console_sites.notable(session, each=NOTABLE)
        if not status.pages and (status.outlook == "unseeded" or (status.complete and not sites)):
            return welcome(context, rules.remembered(session))
        outcomes, latest = console_overview.recent_fetches(session, sample=SAMPLE, limit=6)
        workers = console_overview.workers(session, limit=WORKERS + 1)
        past_limit = console_urls.count_reasons(session, ["page_limit"], None, cap=COUNTED + 1).get("page_limit", 0)
        sections = crawl.rules().sections if past_limit else {}
        is_running = bool(runner.running or status.downloaders or status.drivers)
        waits_until, all_paused = console_sites.waits_until(session), console_overview.is_paused(session)
        phase = _ending(sites, past_limit > 0) if status.complete else _phase(session, status, is_running, waits_until)
        if context.console.remover.is_deleting and not is_running:
            phase = "removing"
        remembered = rules.remembered(session) if status.complete else None
        unapplied = changes(remembered[0], crawl.config.over(*remembered)[0]) if remembered else []
    return context.render(
        "overview.html",
        unapplied=sorted({change.name for change in unapplied}),
        status=status,
        phase=phase,
        is_running=is_running,
        all_paused=all_paused,
        waits_until=waits_until,
        past_limit=past_limit,
        own_limits=[name for name, named in sections.items() if name != ROOT and named.get("page_limit") is not None],
        most_counted=COUNTED,
        runner=runner,
        log=runner.log.copy(),
        rate=fmean([value for _, value in series["rate"][-2:]] or [0]),
        speed=chart(series["rate"]),
        backlog=chart(series["queued"], series["unparsed"]),
        outcomes=_by_class(outcomes),
        sampled=sum(each.number for each in outcomes),
        latest=latest,
        hosts=sites[:SITES],
        failed_sites=[site for site in sites if site.trouble and site.trouble.is_final],
        has_trouble=any(site.trouble for site in sites),
        is_every_site=len(sites) < NOTABLE,
        workers=workers[:WORKERS],
        more_workers=len(workers) > WORKERS,
    )


def hosts(context: RequestContext) -> Response:
    """Lists the hosts in scope by name, a page at a time."""
    start = context.text("name").lower().rpartition("://")[2].partition("/")[0]
    with context.console.reading() as crawl:
        session, status = crawl.connect(), crawl.status()
        rows, following = console_sites.by_name(session, start, limit=HOSTS, window=HOST_WINDOW)
        is_running = context.console.runner.running or status.downloaders or status.drivers
        is_busy = is_running or context.console.remover.is_deleting
        is_stopped = not is_busy and console_sites.has_unpaused_work(session)
    return context.render("hosts.html", hosts=rows, start=start, following=following, is_stopped=is_stopped)
