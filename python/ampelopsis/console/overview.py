"""The front page, and the list of sites."""

from statistics import fmean
from typing import Any

from starlette.responses import Response

from ampelopsis.config.precedence import changes
from ampelopsis.console.charts import chart
from ampelopsis.console.context import Visit
from ampelopsis.db import rules
from ampelopsis.model import Status

SAMPLE = 500
HOSTS = 50
# Hosts out of scope have no index to skip them by, so a page looks no further than this.
HOST_WINDOW = 1000


def _phase(status: Status, paused: bool, ours: bool) -> str:
    if status.complete:
        return "complete"
    if paused:
        return "paused"
    if status.outlook == "waiting":
        return "waiting"
    return "crawling" if ours or status.downloaders or status.drivers else "ready"


def _by_class(outcomes: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """2xx, 3xx, 4xx, 5xx, and all else."""
    classes: dict[int, list[dict[str, Any]]] = {digit: [] for digit in (2, 3, 4, 5, 0)}
    for each in outcomes:
        classes.get((each["status"] or 0) // 100, classes[0]).append(each)
    return list(classes.values())


def overview(visit: Visit) -> Response:
    runner, series = visit.console.runner, visit.console.sampler.series()
    with visit.console.reading() as crawl:
        session, status = crawl.connect(), crawl.status()
        if status.outlook == "unseeded" and not status.pages:
            return visit.render("welcome.html")
        outcomes, latest = session.row("console_latest", SAMPLE, 6)
        hosts, workers = session.dicts("console_main_hosts", 6), session.dicts("console_workers", 12)
        # One site may have been resumed after all were paused.
        paused = session.value("console_paused") and all(host["paused"] for host in hosts if host["queued"])
        remembered = rules.remembered(session) if status.complete else None
        unapplied = changes(remembered[0], crawl.config.over(*remembered)[0]) if remembered else []
    return visit.render(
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
        sampled=sum(each["number"] for each in outcomes),
        latest=latest,
        hosts=hosts,
        workers=workers,
    )


def hosts(visit: Visit) -> Response:
    start = visit.text("name").lower().rpartition("://")[2].partition("/")[0]
    with visit.console.reading() as crawl:
        rows = crawl.connect().dicts("console_hosts", start, HOSTS + 1, HOST_WINDOW)
    following = rows.pop()["name"] if rows and (len(rows) > HOSTS or rows[-1]["is_last"]) else None
    return visit.render("hosts.html", hosts=rows, start=start, following=following)
