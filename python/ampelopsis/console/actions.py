"""What the console's buttons do. Each returns a sentence for the next page to show."""

import re
import secrets
from collections.abc import Callable

from starlette.responses import RedirectResponse, Response

from ampelopsis.console.context import Notice, Visit
from ampelopsis.console.templating import trouble
from ampelopsis.crawl import Crawl
from ampelopsis.errors import AmpelopsisError, UsageError
from ampelopsis.text.figures import counted
from ampelopsis.web import seeds
from ampelopsis.web.seeds import BadSeed, Seed


def _given(visit: Visit, name: str) -> list[str]:
    return [text] if (text := visit.text(name)) else []


def _get_going(visit: Visit, crawl: Crawl) -> None:
    """Work that others run is left to them."""
    status, runner = crawl.status(), visit.console.runner
    if runner.running or ((status.queued or status.outlook == "working") and not status.downloaders):
        runner.start()


def seed(visit: Visit, crawl: Crawl) -> str:
    found = seeds.from_line(visit.text("seeds"))
    good, bad = [each for each in found if isinstance(each, Seed)], [e.problem for e in found if isinstance(e, BadSeed)]
    said = ""
    if good:
        added = crawl.seed(good)
        said = f"Added {counted(added, 'seed')}." if added else "The crawl has that already."
        if visit.console.runner.running:
            visit.console.runner.start()
    if bad or not good:
        problems = "; ".join(bad[:5]) or "No address was given"
        raise UsageError(f"{said} {problems}. Write one as example.org or https://example.org/docs/.".strip())
    return said


def start(visit: Visit, crawl: Crawl) -> str:
    crawl.connect()
    visit.console.runner.start()
    return "Started. The crawl runs for as long as the console does."


def stop(visit: Visit, crawl: Crawl) -> str:
    visit.console.runner.stop()
    return "Stopped. Nothing is lost: Start goes on from here."


def pause(visit: Visit, crawl: Crawl) -> str:
    crawl.pause(*_given(visit, "host"))
    return f"Paused {visit.text('host') or 'every site'}."


def resume(visit: Visit, crawl: Crawl) -> str:
    crawl.resume(*_given(visit, "host"))
    _get_going(visit, crawl)
    return f"Resumed {visit.text('host') or 'every site'}."


def _queued(visit: Visit, crawl: Crawl, urls: int) -> str:
    if urls:
        _get_going(visit, crawl)
    said = f"Queued {counted(urls, 'URL')} again."
    paused, _ = crawl.connect().row("waiting")
    return (
        f"{said} {counted(paused, 'URL waits', 'URLs wait')} on paused sites, until you resume them."
        if paused
        else said
    )


def recrawl(visit: Visit, crawl: Crawl) -> str:
    return _queued(visit, crawl, crawl.queue_again(*_given(visit, "host")))


def retry(visit: Visit, crawl: Crawl) -> str:
    if url := visit.text("url"):
        return _queued(visit, crawl, int(crawl.connect().value("console_fetch_again", url)))
    return _queued(visit, crawl, crawl.retry(hosts=_given(visit, "host"), reasons=_given(visit, "reason")))


ACTIONS: dict[str, Callable[[Visit, Crawl], str]] = {
    action.__name__: action for action in (seed, start, stop, pause, resume, recrawl, retry)
}


def act(visit: Visit) -> Response:
    if not (action := ACTIONS.get(visit.request.path_params["action"])):
        return trouble(404, "There is no such action", "Start from the overview.")
    key = secrets.token_hex(6)
    try:
        with visit.console.writing() as crawl:
            notice = Notice(key, action(visit, crawl), False)
    except AmpelopsisError as error:
        notice = Notice(key, str(error), True)
    visit.console.notices.append(notice)
    back = visit.text("back") if re.fullmatch(r"/[a-z]*(\?[!-~]*)?", visit.text("back")) else "/"
    return RedirectResponse(f"{back}{'&' if '?' in back else '?'}said={key}", 303)
