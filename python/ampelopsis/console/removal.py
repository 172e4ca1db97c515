"""Removing a site: the page that says what goes, and its button."""

from starlette.responses import RedirectResponse, Response

from ampelopsis.console.context import Notice, RequestContext
from ampelopsis.console.listing import Screenful, Tally
from ampelopsis.console.templating import error_page
from ampelopsis.db import console_removal, tasks, urls
from ampelopsis.db.console_removal import Removal
from ampelopsis.text.figures import counted

# A host's skipped URLs have no counter, so they are counted this far.
COUNTED = 1000
# How long the button waits for the deletion, before it leaves the rest to the background.
PATIENCE = 2


def confirm(context: RequestContext) -> Response:
    """Lists what removing a site would delete."""
    site = context.text("host")
    with context.console.reading() as crawl:
        hosts = console_removal.hosts_of(crawl.connect(), site)
        if not hosts:
            return error_page(404, "There is no such site", "It is not in this crawl, or has been removed.")
        host_ids = [host.id for host in hosts]
        counts = console_removal.count_skipped(crawl.connect(), host_ids, cap=COUNTED + 1)
        skipped = {host_id: Tally.capped(count, COUNTED) for host_id, count in counts.items()}
        domain_seed = console_removal.domain_seed(crawl.connect(), host_ids)
        rules = crawl.rules(foresee=True)
    return context.render(
        "remove.html",
        site=site,
        hosts=hosts,
        listed=Screenful.of(hosts, context.number("skip")),
        skipped=skipped,
        all_skipped=sum(skipped.values(), Tally(0)),
        domain_seed=domain_seed,
        still_asked=rules.stores_assets or rules.root.check_external,
        has_grown=context.request.method == "POST",
    )


def remove(context: RequestContext) -> Response:
    """Takes a site out of the crawl at once, and has all that is stored of it deleted."""
    site = context.text("host")
    with context.console.writing() as crawl:
        session = crawl.connect()
        host_ids = [host.id for host in console_removal.hosts_of(session, site)]
        # A seed may have been redirected since, to a host that the user was not asked about.
        if not host_ids or len(host_ids) != context.number("hosts"):
            return confirm(context)
        task = urls.start_purge(session, urls.UrlSelection(None, host_ids, None))
        tasks.step(session, task)
    deleted = context.console.remover.finish(Removal(task, site), PATIENCE)
    if deleted is None:
        return RedirectResponse("/hosts", 303)
    return context.tell("/hosts", Notice(f"Removed {site}: deleted {counted(deleted, 'URL')}."))
