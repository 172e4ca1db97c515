"""The commands, a module to each or to a few that belong together, and their order in --help."""

import click

from ampelopsis import __version__
from ampelopsis.cli.commands import (
    alert,
    audit,
    compact,
    config,
    console,
    crawl,
    db,
    diff,
    dump,
    export,
    import_warc,
    mcp,
    metrics,
    queue,
    rank,
    reparse,
    scrape,
    search,
    seed,
    simulate,
    sql,
    stages,
    status,
    verify,
    why,
)
from ampelopsis.cli.options import settings_options

# By the user's job. doc/commands.md has the same sections.
SECTIONS: dict[str, list[click.Command]] = {
    "Crawl and query": [crawl.crawl_command, console.console, status.status, sql.sql, why.why, dump.dump],
    "Build a corpus": [scrape.scrape_command, stages.index, search.search, mcp.mcp],
    "Audit a site": [audit.audit_command, rank.rank],
    "Watch for changes": [crawl.recrawl, diff.diff, alert.alert],
    "Export and import": [export.export, import_warc.import_command],
    "Steer a crawl": [
        seed.seed,
        config.config,
        queue.pause,
        queue.resume,
        queue.retry,
        queue.purge,
        reparse.reparse,
        simulate.simulate,
    ],
    "Run workers yourself": [stages.download, stages.drive, stages.parse],
    "Maintain": [verify.verify, compact.compact, metrics.metrics, db.db],
}


class _Sectioned(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{command.name:8}", command.get_short_help_str(66)) for command in commands])


@click.group(
    cls=_Sectioned,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="ampelopsis")
@settings_options
def ampelopsis() -> None:
    """A web crawler whose whole state is a PostgreSQL database.

    \b
      ampelopsis crawl example.org
      ampelopsis sql "select url, title from pages"

    Each command has its own --help.
    """
