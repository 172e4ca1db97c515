"""The actions behind the console's buttons. Each returns a sentence for the next page to show."""

import re
import secrets
from collections.abc import Callable

from starlette.responses import RedirectResponse, Response

from ampelopsis.console.context import Notice, RequestContext
from ampelopsis.console.templating import error_page
from ampelopsis.crawl import Crawl
from ampelopsis.db import console_urls
from ampelopsis.db.status import waiting
from ampelopsis.errors import AmpelopsisError, UsageError
from ampelopsis.text.figures import counted
from ampelopsis.web import seeds
from ampelopsis.web.seeds import BadSeed, Seed


def _given(context: RequestContext, name: str) -> list[str]:
    return [text] if (text := context.text(name)) else []


def _start_if_needed(context: RequestContext, crawl: Crawl) -> None:
    """Starts the console's own crawl if there is work to do and no other process is doing it."""
    status, runner = crawl.status(), context.console.runner
    if runner.running or ((status.queued or status.outlook == "working") and not status.downloaders):
        runner.start()


def seed(context: RequestContext, crawl: Crawl) -> str:
    """Adds the seeds that were typed, and raises UsageError for any that are not addresses."""
    found = seeds.from_line(context.text("seeds"))
    good, bad = [each for each in found if isinstance(each, Seed)], [e.problem for e in found if isinstance(e, BadSeed)]
    said = ""
    if good:
        added = crawl.seed(good)
        said = f"Added {counted(added, 'seed')}." if added else "The crawl has that already."
        if context.console.runner.running:
            context.console.runner.start()
    if bad or not good:
        problems = "; ".join(bad[:5]) or "No address was given"
        raise UsageError(f"{said} {problems}. Write one as example.org or https://example.org/docs/.".strip())
    return said


def start(context: RequestContext, crawl: Crawl) -> str:
    """Starts crawling in the console's child process."""
    crawl.connect()
    context.console.runner.start()
    return "Started. The crawl runs for as long as the console does."


def stop(context: RequestContext, crawl: Crawl) -> str:
    """Stops the console's child process."""
    context.console.runner.stop()
    return "Stopped. Nothing is lost: Start goes on from here."


def pause(context: RequestContext, crawl: Crawl) -> str:
    """Pauses one host, or all."""
    crawl.pause(*_given(context, "host"))
    return f"Paused {context.text('host') or 'every site'}."


def resume(context: RequestContext, crawl: Crawl) -> str:
    """Resumes one host, or all."""
    crawl.resume(*_given(context, "host"))
    _start_if_needed(context, crawl)
    return f"Resumed {context.text('host') or 'every site'}."


def _report_queued(context: RequestContext, crawl: Crawl, urls: int) -> str:
    """Starts the crawl if URLs were queued again, and says how many were."""
    if urls:
        _start_if_needed(context, crawl)
    said = f"Queued {counted(urls, 'URL')} again."
    paused = waiting(crawl.connect()).paused
    return (
        f"{said} {counted(paused, 'URL waits', 'URLs wait')} on paused sites, until you resume them."
        if paused
        else said
    )


def recrawl(context: RequestContext, crawl: Crawl) -> str:
    """Queues the pages of one host, or of all, to be fetched again."""
    return _report_queued(context, crawl, crawl.queue_again(*_given(context, "host")))


def retry(context: RequestContext, crawl: Crawl) -> str:
    """Queues one URL again, or the failed URLs of a host or a reason."""
    if url := context.text("url"):
        return _report_queued(context, crawl, console_urls.fetch_again(crawl.connect(), url))
    return _report_queued(context, crawl, crawl.retry(hosts=_given(context, "host"), reasons=_given(context, "reason")))


ACTIONS: dict[str, Callable[[RequestContext, Crawl], str]] = {
    action.__name__: action for action in (seed, start, stop, pause, resume, recrawl, retry)
}


def act(context: RequestContext) -> Response:
    """Runs the action that the path names, and redirects back to the page that had the button."""
    if not (action := ACTIONS.get(context.request.path_params["action"])):
        return error_page(404, "There is no such action", "Start from the overview.")
    key = secrets.token_hex(6)
    try:
        with context.console.writing() as crawl:
            notice = Notice(key, action(context, crawl), False)
    except AmpelopsisError as error:
        notice = Notice(key, str(error), True)
    context.console.notices.append(notice)
    back = context.text("back") if re.fullmatch(r"/[a-z]*(\?[!-~]*)?", context.text("back")) else "/"
    return RedirectResponse(f"{back}{'&' if '?' in back else '?'}said={key}", 303)
