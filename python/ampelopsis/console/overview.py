"""The front page, and the list of sites."""

from statistics import fmean

from starlette.responses import Response

from ampelopsis.config.precedence import changes
from ampelopsis.console.charts import chart
from ampelopsis.console.context import RequestContext
from ampelopsis.db import console_overview, rules
from ampelopsis.db.console_overview import OutcomeCount
from ampelopsis.model import Status

SAMPLE = 500
HOSTS = 50
# Hosts out of scope have no index to skip them by, so a page looks no further than this.
HOST_WINDOW = 1000


def _phase(status: Status, paused: bool, ours: bool) -> str:
    """The word for the crawl's state in the heading. `ours` says that the console's own process is running it."""
    if status.complete:
        return "complete"
    if paused:
        return "paused"
    if status.outlook == "waiting":
        return "waiting"
    return "crawling" if ours or status.downloaders or status.drivers else "ready"


def _by_class(outcomes: list[OutcomeCount]) -> list[list[OutcomeCount]]:
    """Groups outcomes into 2xx, 3xx, 4xx, 5xx and all else."""
    classes: dict[int, list[OutcomeCount]] = {digit: [] for digit in (2, 3, 4, 5, 0)}
    for each in outcomes:
        classes.get((each.status or 0) // 100, classes[0]).append(each)
    return list(classes.values())


def overview(context: RequestContext) -> Response:
    """Shows the crawl's progress, charts, main hosts and workers."""
    runner, series = context.console.runner, context.console.sampler.series()
    with context.console.reading() as crawl:
        session, status = crawl.connect(), crawl.status()
        if status.outlook == "unseeded" and not status.pages:
            return context.render("welcome.html")
        outcomes, latest = console_overview.recent_fetches(session, sample=SAMPLE, limit=6)
        hosts, workers = console_overview.main_hosts(session, limit=6), console_overview.workers(session, limit=12)
        # One site may have been resumed after all were paused.
        paused = console_overview.is_paused(session) and all(host.paused for host in hosts if host.queued)
        remembered = rules.remembered(session) if status.complete else None
        unapplied = changes(remembered[0], crawl.config.over(*remembered)[0]) if remembered else []
    return context.render(
        "overview.html",
        unapplied=sorted({change.name for change in unapplied}),
        status=status,
        phase=_phase(status, paused, runner.running),
        runner=runner,
        log=runner.log.copy(),
        rate=fmean([value for _, value in series["rate"][-2:]] or [0]),
        speed=chart(series["rate"]),
        backlog=chart(series["queued"], series["unparsed"]),
        outcomes=_by_class(outcomes),
        sampled=sum(each.number for each in outcomes),
        latest=latest,
        hosts=hosts,
        workers=workers,
    )


def hosts(context: RequestContext) -> Response:
    """Lists the hosts in scope by name, a page at a time."""
    start = context.text("name").lower().rpartition("://")[2].partition("/")[0]
    with context.console.reading() as crawl:
        rows = console_overview.hosts_from(crawl.connect(), start, limit=HOSTS + 1, window=HOST_WINDOW)
    following = rows.pop().name if rows and (len(rows) > HOSTS or rows[-1].is_last) else None
    return context.render("hosts.html", hosts=rows, start=start, following=following)
