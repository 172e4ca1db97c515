"""The command audit."""

from collections.abc import Sequence

import click

from ampelopsis.audit.formats import ReportFile, failures_written
from ampelopsis.cli.options import is_temporary, temporary_option, with_crawl
from ampelopsis.cli.output import audit_summary, summary, terminal
from ampelopsis.cli.output.progress import Progress
from ampelopsis.cli.seed_input import SeedInput, from_option
from ampelopsis.control import folders
from ampelopsis.crawl import Crawl
from ampelopsis.errors import NothingToAuditError, UsageError
from ampelopsis.model import SEVERITIES, Status
from ampelopsis.text.figures import counted
from ampelopsis.web.urls import host_of


def _temporary_for_folder(context: click.Context, _: click.Parameter, arguments: Sequence[str]) -> Sequence[str]:
    if any(map(folders.is_folder, arguments)):
        context.meta["temporary"] = True
    return arguments


@click.command("audit")
@click.argument("urls", nargs=-1, metavar="[SEED... | FOLDER]", callback=_temporary_for_folder)
@from_option
@click.option("--base", metavar="URL", help="The address at which the folder will be served.")
@click.option("--external", is_flag=True, help="Also ask other hosts whether links to them are alive.")
@click.option(
    "--fail-on",
    type=click.Choice([*SEVERITIES, "never"], case_sensitive=False),
    default="error",
    help="Exit 1 on a finding of this severity or worse; by default, error.",
)
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="PATH",
    help="Write the report: .html, .json, .csv, .xlsx, or .xml for JUnit. May be repeated.",
)
@click.option("--accept", metavar="FILE", help="Known findings and patterns, which fail nothing.")
@click.option("--update-accept", is_flag=True, help="Add today's findings to that file, and drop the mended ones.")
@temporary_option
@with_crawl
def audit_command(
    crawl: Crawl,
    urls: Sequence[str],
    files: Sequence[str],
    base: str | None,
    external: bool,
    fail_on: str,
    outputs: Sequence[str],
    accept: str | None,
    update_accept: bool,
) -> int:
    """Check a site for broken links and other problems.

    With seeds it crawls or recrawls their sites first. With none it checks the crawl that is here.
    A folder is a built site, which is checked with no server.

    \b
      ampelopsis audit example.org -o report.html
      ampelopsis audit ./public --base https://example.org/
      ampelopsis audit --external --fail-on warning example.org
    """
    if is_temporary() and not (urls or files):
        raise UsageError("A temporary crawl starts empty. Give it a site to audit.")
    reports = [ReportFile(path) for path in outputs]
    paths = [each for each in urls if folders.is_folder(each)]
    hosts = [each for each in urls if each not in paths]
    seeds = SeedInput(hosts, files).all_good() if hosts or files else []
    progress: Progress | None = None
    meter = terminal.Meter()

    def crawling(status: Status) -> None:
        nonlocal progress
        progress = progress or Progress(status)
        progress.show(status)

    def indexing(left: int) -> None:
        meter.show(f"{counted(left, 'page')} left to check")

    try:
        with failures_written(reports):
            report = crawl.audit(
                *paths,
                *([seeds] if seeds else []),
                base=base,
                external=external,
                accept=accept,
                update_accept=update_accept,
                progress=crawling,
                indexing=indexing,
            )
    except KeyboardInterrupt:
        terminal.note(f"Stopped, with no report. {'Nothing is' if is_temporary() else 'The pages so far are'} kept.")
        raise
    except NothingToAuditError:
        if paths:
            raise NothingToAuditError(
                f"{paths[0]!r} has no HTML page that can be read. Build the site first."
            ) from None
        if not summary.report_failed_hosts(crawl, crawl.status(), {host_of(seed.url) for seed in seeds}, strict=False):
            # A host that gave pages to an earlier audit is not among those.
            for outcome in (crawl.why(seed.url) for seed in seeds[: summary.MAX_LISTED]):
                if outcome.reason:
                    terminal.note(f"{outcome.url} was not fetched: {outcome.detail or outcome.reason}.")
        raise
    terminal.live("")
    for file in reports:
        file.write(report, fail_on)
    audit_summary.show(report, accept, outputs)
    if paths and base is None:
        terminal.note("With no --base, links that spell out the site's own address count as links to another host.")
    return int(report.fails(fail_on))
