"""The actions behind the console's buttons. Each returns a notice for the next page to show."""

import re
from collections.abc import Callable

from starlette.responses import Response

from ampelopsis.console import rule_form
from ampelopsis.console.context import Notice, RequestContext
from ampelopsis.console.templating import error_page
from ampelopsis.crawl import Crawl
from ampelopsis.db import console_sites, console_urls, hosts, lookup
from ampelopsis.db.status import waiting
from ampelopsis.errors import AmpelopsisError, UsageError
from ampelopsis.text.figures import counted
from ampelopsis.web import seeds
from ampelopsis.web.seeds import BadSeed, Seed
from ampelopsis.web.urls import host_of, without_password


def _given(context: RequestContext, name: str) -> list[str]:
    return [text] if (text := context.text(name)) else []


def _go_on(context: RequestContext, crawl: Crawl, host: str, done: str) -> Notice:
    """Starts the console's own crawl after an action on one host, or on all, and adds to `done` what became of it.

    A run takes up every site, so an action on one does not start a crawl that was stopped with work left on others.
    """
    session, status, runner = crawl.connect(), crawl.status(), context.console.runner
    if runner.running:
        runner.start()
        return Notice(done)
    if status.downloaders or not (status.outlook == "working" or console_sites.has_unpaused_work(session)):
        return Notice(done)
    if host and (others := console_sites.queued_elsewhere(session, lookup.host_ids(session, host) or [])):
        urls = counted(others, "URL")
        why = f"The crawl stays stopped, since Start also fetches {urls} of other sites. Pause those to spare them."
        return Notice(done, while_stopped=why)
    runner.start()
    return Notice(done, while_running=f"The crawl has started, with {counted(status.queued, 'URL')} queued.")


def seed(context: RequestContext, crawl: Crawl) -> Notice:
    """Adds the typed seeds, under the rules typed with them. If any is bad, it raises UsageError and adds none."""
    found = seeds.from_line(context.text("seeds"))
    good, bad = [each for each in found if isinstance(each, Seed)], [e.problem for e in found if isinstance(e, BadSeed)]
    if bad or not good:
        problems = "; ".join(bad[:5]) or "No address was given"
        raise UsageError(f"{problems}. Nothing was added. Write one as example.org or https://example.org/docs/.")
    context.console.remover.require_idle()
    if typed := rule_form.edited(context):
        rule_form.store(context.console, crawl, rule_form.read(context.console, typed))
    added = crawl.seed(good)
    if context.console.runner.running:
        context.console.runner.start()
    return Notice(f"Added {counted(added, 'seed')}." if added else "The crawl has that already.")


def start(context: RequestContext, crawl: Crawl) -> Notice:
    """Starts crawling in the console's child process."""
    crawl.connect()
    context.console.runner.start()
    return Notice(while_running="Started. You may close this tab. The crawl stops with the console, and loses nothing.")


def stop(context: RequestContext, crawl: Crawl) -> Notice:
    """Stops the console's child process."""
    context.console.runner.stop()
    return Notice(while_stopped="Stopped. Nothing is lost: Start goes on from here.")


def pause(context: RequestContext, crawl: Crawl) -> Notice:
    """Pauses one host, or all."""
    crawl.pause(*_given(context, "host"))
    return Notice(f"Paused {context.text('host') or 'every site'}.")


def resume(context: RequestContext, crawl: Crawl) -> Notice:
    """Resumes one host, or undoes the pause of all. Sites that were paused one by one stay so, unless `own` is set."""
    if (host := context.text("host")) or context.text("own"):
        crawl.resume(*_given(context, "host"))
        return _go_on(context, crawl, host, f"Resumed {host or 'every site'}.")
    hosts.set_paused(crawl.connect(), None, False, keep_own=True)
    kept = console_sites.own_pauses(crawl.connect())
    said = f"Resumed, but {counted(kept, 'site keeps its', 'sites keep their')} own pause." if kept else None
    return _go_on(context, crawl, "", said or "Resumed every site.")


def _report_queued(context: RequestContext, crawl: Crawl, urls: int, host: str) -> Notice:
    """Starts the crawl if URLs were queued again, and says how many were."""
    said = f"Queued {counted(urls, 'URL')} again."
    if paused := waiting(crawl.connect()).paused:
        said += f" {counted(paused, 'URL waits', 'URLs wait')} on paused sites, until you resume them."
    return _go_on(context, crawl, host, said) if urls else Notice(said)


def recrawl(context: RequestContext, crawl: Crawl) -> Notice:
    """Queues the pages of one host, or of all, to be fetched again."""
    return _report_queued(context, crawl, crawl.queue_again(*_given(context, "host")), context.text("host"))


def retry(context: RequestContext, crawl: Crawl) -> Notice:
    """Queues one URL again, or the failed URLs of a host or a reason."""
    if url := context.text("url"):
        urls = console_urls.fetch_again(crawl.connect(), url)
        return _report_queued(context, crawl, urls, host_of(url) if urls else "")
    urls = crawl.retry(hosts=_given(context, "host"), reasons=_given(context, "reason"))
    return _report_queued(context, crawl, urls, context.text("host"))


ACTIONS: dict[str, Callable[[RequestContext, Crawl], Notice]] = {
    action.__name__: action for action in (seed, start, stop, pause, resume, recrawl, retry)
}


def act(context: RequestContext) -> Response:
    """Runs the action that the path names, and redirects back to the page that had the button."""
    if not (action := ACTIONS.get(context.request.path_params["action"])):
        return error_page(404, "There is no such action", "Start from the overview.")
    try:
        with context.console.writing() as crawl:
            notice = action(context, crawl)
    except AmpelopsisError as error:
        typed = " ".join(map(without_password, context.text("seeds").split(" ")))
        rules, problems = rule_form.edited(context), rule_form.problems_in(error)
        notice = Notice(str(error), is_error=True, seeds=typed, rules=rules, problems=problems)
    back = context.text("back") if re.fullmatch(r"/[a-z]*(\?[!-~]*)?", context.text("back")) else "/"
    return context.tell(back, notice)
