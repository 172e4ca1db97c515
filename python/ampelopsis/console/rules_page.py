"""The pages on which a crawl gets its rules: the welcome page for a new one, and Rules for later."""

from starlette.responses import Response

from ampelopsis.config.precedence import changes, show
from ampelopsis.config.settings import ROOT, Sections
from ampelopsis.console import rule_form
from ampelopsis.console.context import Notice, RequestContext
from ampelopsis.console.listing import Screenful
from ampelopsis.console.rule_form import LABELS
from ampelopsis.db import tasks
from ampelopsis.errors import UsageError
from ampelopsis.text.figures import counted


def welcome(context: RequestContext, stored: tuple[Sections, Sections] = ({}, {})) -> Response:
    """Asks for the first seed, and for the rules to start with. The action `seed` takes both."""
    notice = context.notice or Notice()
    return context.render(
        "welcome.html",
        rule_fields=rule_form.fields(context.console.config, *stored),
        typed=notice.rules,
        problems=notice.problems,
    )


def rules(context: RequestContext, refusal: UsageError | None = None, status_code: int = 200) -> Response:
    """Shows the form, and the rules that single sites have. After a `refusal` the form keeps what was typed."""
    console = context.console
    stored, stored_origins = rule_form.remembered(console)
    sections, origins = console.config.over(stored, stored_origins)
    of_sites = [
        (host, name, show(name, sections[host][name]), origins[host][name])
        for host in sorted(sections.keys() - {ROOT})
        for name in LABELS
        if name in sections[host]
    ]
    return context.render(
        "rules.html",
        status_code,
        rule_fields=rule_form.fields(console.config, stored, stored_origins),
        typed=rule_form.edited(context) if refusal else {},
        refusal=refusal,
        problems=rule_form.problems_in(refusal),
        ini_has_changed=console.ini_has_changed,
        unapplied=sorted(
            {each.name for each in changes(stored, sections) if each.before != each.after} - LABELS.keys()
        ),
        running=console.runner.running,
        site_rules=Screenful.of(of_sites, context.number("skip")),
    )


def stale(context: RequestContext) -> Response:
    """Answers a form from before the console started: it keeps what was typed, and stores nothing."""
    refusal = UsageError("Nothing was changed. The console has restarted since this page was opened. Save again.")
    return rules(context, refusal, 403)


def save(context: RequestContext) -> Response:
    """Stores the edited rules, all or none, and says what came of it."""
    console = context.console
    try:
        given = rule_form.read(console, rule_form.edited(context))
    except UsageError as refusal:
        return rules(context, refusal, 400)
    with console.writing() as crawl:
        said = [str(change) for change in rule_form.store(console, crawl, given)] or ["No rule has changed."]
        status, is_judging = crawl.status(), tasks.open_ids(crawl.connect(), "rules", "depth")
    left = f"{counted(status.queued, 'URL is', 'URLs are')} queued"
    left += ", and more may be as the crawl goes through those that it skipped" if is_judging else ""
    text = " ".join(said)
    if console.runner.running:
        notice = Notice(text, while_running="The running crawl follows these rules.")
    elif status.downloaders:
        notice = Notice(f"{text} Workers that are running follow these rules.")
    elif not (status.queued or status.unparsed or is_judging):
        notice = Notice(f"{text} No URL is queued.")
    elif context.text("start"):
        console.runner.start()
        notice = Notice(text, while_running=f"Started: {left}.")
    else:
        notice = Notice(text, while_stopped=f"{left}. Nothing is fetched until you start it.")
    return context.tell("/" if context.text("start") else "/rules", notice)
