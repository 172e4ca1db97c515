"""The commands download, parse, drive and index, each of which runs one stage."""

import click

from ampelopsis.analysis.extraction import Trial
from ampelopsis.cli.options import again, follow_option, with_crawl
from ampelopsis.cli.output import summary, tables
from ampelopsis.cli.output.terminal import Meter, live, note, say
from ampelopsis.control import auditing
from ampelopsis.crawl import Crawl
from ampelopsis.db import audit, contents
from ampelopsis.errors import UsageError
from ampelopsis.text.figures import counted
from ampelopsis.workers import launch

_single_action = click.option("--single-action", is_flag=True, help="Do what is ready, and exit.")


def _run_stage(crawl: Crawl, stage: str, follow: bool, single_action: bool) -> int:
    if follow and single_action:
        raise UsageError("--follow and --single-action ask for opposite things. Give one.")
    crawl.check_code([stage])
    crawl.apply_rules()
    if crawl.status().outlook == "unseeded" and not single_action:
        note(f"Waiting for the crawl in {crawl.database.place} to be seeded.")
    status = crawl.run(stages=[stage], follow=follow, single_action=single_action)
    if status.outlook == "waiting":
        note(summary.waiting(crawl))
    elif status.complete:
        note(f"The crawl is complete, with {counted(status.pages, 'page')}.")
    return int(stage in ("download", "drive") and bool(summary.report_signed_out(crawl)))


@click.command()
@follow_option
@_single_action
@with_crawl
def download(crawl: Crawl, follow: bool, single_action: bool) -> int:
    """Run one downloader until the crawl is complete."""
    return _run_stage(crawl, "download", follow, single_action)


@click.command()
@follow_option
@_single_action
@click.option("--try", "url", metavar="URL", help="Only show what this stored page would give, and write nothing.")
@with_crawl
def parse(crawl: Crawl, follow: bool, single_action: bool, url: str | None) -> int:
    """Run one parser until the crawl is complete."""
    if url:
        return _show_trial(crawl.try_parse(url))
    _run_stage(crawl, "parse", follow, single_action)
    return 0


@click.command()
@follow_option
@_single_action
@with_crawl
def drive(crawl: Crawl, follow: bool, single_action: bool) -> int:
    """Run one downloader with a browser until the crawl is complete."""
    return _run_stage(crawl, "drive", follow, single_action)


@click.command()
@follow_option
@_single_action
@with_crawl
def index(crawl: Crawl, follow: bool, single_action: bool) -> None:
    """Make the pages' Markdown, passages and search terms.

    It uses every core, and beside a running crawl it stays until that ends.
    """
    meter = Meter()
    if follow and single_action:
        raise UsageError("--follow and --single-action ask for opposite things. Give one.")
    crawl.connect(create=follow)
    crawl.run(
        stages=launch.index_stages(crawl.config),
        follow=follow,
        single_action=single_action,
        progress=lambda status: (
            meter.show(f"{counted(status.unindexed, 'page')} left to index") if status.unindexed else None
        ),
    )
    live("")
    if audit.state(crawl.connect()):
        auditing.catch_up(crawl.connect, crawl.config, ["facts"])
    made = contents.counts(crawl.connect())
    say(f"The index is up to date: {counted(made.contents, 'page')} in {counted(made.passages, 'passage')}.")
    if made.problems:
        query = "select url, problem from contents where problem is not null"
        note(f"Warning: {counted(made.problems, 'page has', 'pages have')} no Markdown. See: {again('sql', query)}")


def _show_trial(trial: Trial) -> int:
    """Prints a page's items and links as JSON Lines, and their counts to standard error."""
    for extractor, data in trial.items:
        print(tables.to_json({"extractor": extractor, "data": data}))
    for link in trial.links:
        print(tables.to_json({"link": link.url, "anchor": link.anchor, "kind": link.kind}))
    records, links = counted(len(trial.items), "record"), counted(len(trial.links), "link")
    note(f"{trial.url} gives {records} and {links}. Nothing was stored.")
    for sentence in trial.unread:
        note(f"Warning: {sentence}")
    if trial.error:
        note(f"Error: {trial.error}")
    return int(bool(trial.error))
