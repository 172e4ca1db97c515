"""The commands crawl and recrawl."""

from collections.abc import Sequence
from typing import Any

import click

from ampelopsis.cli.commands.export import then_export
from ampelopsis.cli.options import again, follow_option, is_temporary, temporary_option, with_crawl
from ampelopsis.cli.output import alert_troubles, summary, terminal
from ampelopsis.cli.output.progress import Progress
from ampelopsis.cli.output.terminal import note
from ampelopsis.cli.seed_input import SeedInput, from_option, seed_arguments, url_options
from ampelopsis.crawl import Crawl
from ampelopsis.db import history, runs
from ampelopsis.errors import UsageError
from ampelopsis.model import Status
from ampelopsis.text.figures import counted

_strict = click.option(
    "--strict", is_flag=True, help="Exit 1 if a host, many known pages, a seed, an extractor or your parser fails."
)


@click.command("crawl")
@seed_arguments
@from_option
@follow_option
@temporary_option
@_strict
@url_options
@with_crawl
@then_export
def crawl_command(
    crawl: Crawl, urls: Sequence[str], files: Sequence[str], follow: bool, strict: bool, **options: Any
) -> int:
    """Crawl from host names or URLs; with none, resume.

    \b
      ampelopsis crawl example.org
      ampelopsis crawl --set match_path=true https://example.org/docs/
      ampelopsis crawl --from seeds.csv --set page_limit=1000
      ampelopsis crawl --temporary example.org -o corpus/
    """
    if is_temporary() and (follow or not (urls or files)):
        raise UsageError("A temporary crawl starts empty and must end. Give it seeds, and no --follow.")
    given = SeedInput(urls, files)
    added = 0
    if urls or files:
        added = given.add_to(crawl, options)
    elif any(options.values()):
        raise UsageError("Those options are for seeds, and none is given. To fetch pages again, use recrawl.")
    else:
        crawl.connect(create=follow)
        crawl.apply_rules()
    crawl.renew_logins()
    before = crawl.status()
    place = crawl.database.place
    if before.complete and not follow:
        summary.nothing_to_do(crawl, before)
        crawl.alert()  # The run that completed it may have been killed before it could.
        status = summary.report_failed_hosts(crawl, before, given.hosts, strict)
        return status | alert_troubles.exit_status(crawl, strict)
    if before.fetched or before.failed or before.pages:
        verb = f"Adding {counted(added, 'seed')} to" if added else "Resuming"
        note(f"{verb} the crawl in {place}, which has {counted(before.pages, 'page')}.")
    else:
        then = "Only what -o writes is kept." if is_temporary() else "Ctrl-C stops; the same command resumes."
        note(f"Crawling {counted(before.queued, 'seed')} into {place}. {then}")

    refetches = before.pages and any(options[name] for name in ("refresh", "expires", "max_fetches"))
    status = _run(
        crawl, before, follow, strict, given.hosts, history.last_cursor(crawl.connect()) if refetches else None
    )
    return status or int(strict and given.bad > 0)


def _run(crawl: Crawl, before: Status, follow: bool, strict: bool, seeded: set[str], cursor: int | None = None) -> int:
    progress, run = Progress(before), runs.start(crawl.connect())
    try:
        after = crawl.run(follow=follow, progress=progress.show)
    except KeyboardInterrupt:
        resume = "the same command" if cursor is None else again("crawl")
        note("Stopped. Nothing is kept." if is_temporary() else f"Stopped. Nothing is lost: {resume} resumes.")
        raise
    terminal.live("")
    flawed = summary.report(crawl, before, after, progress.elapsed, cursor)
    # A first crawl answers for all that the crawl holds; one that fetches pages again, for what it did itself.
    strict_on_all = strict and cursor is None
    status = summary.report_failed_hosts(crawl, after, seeded, strict_on_all) or int(strict_on_all and flawed)
    if before.pages and (strict or cursor is not None):
        status |= summary.report_run(crawl, run, strict)
    return status | alert_troubles.exit_status(crawl, strict)


@click.command()
@click.argument("hosts", nargs=-1, metavar="[HOST]...")
@click.option("--older-than", metavar="AGE", help="Only what was last fetched longer ago, such as 12h or 7d.")
@_strict
@with_crawl
@then_export
def recrawl(crawl: Crawl, hosts: Sequence[str], older_than: str | None, strict: bool) -> int:
    """Fetch known pages again, and record what changed.

    \b
      ampelopsis recrawl
      ampelopsis recrawl --older-than 7d example.org
    """
    cursor = history.last_cursor(crawl.connect())
    crawl.check_code()
    crawl.apply_rules()
    crawl.queue_again(*hosts, older_than=older_than)
    before = crawl.status()
    note(f"Checking {counted(before.queued, 'URL')} of the crawl in {crawl.database.place}.")
    return _run(crawl, before, False, strict, set(), cursor)
