"""The list of commands."""

import click

from ampelopsis import __version__
from ampelopsis.cli import console, crawling, exporting, looking, maintaining, parsing, simulating, steering, watching
from ampelopsis.cli.options import settings_options

SECTIONS: dict[str, list[click.Command]] = {
    "Crawl": [
        crawling.crawl_command,
        crawling.recrawl,
        crawling.seed,
        crawling.download,
        crawling.drive,
        crawling.parse,
    ],
    "Look": [looking.status, looking.sql, looking.dump, looking.why, looking.diff, parsing.search, looking.config],
    "Steer": [console.console, steering.pause, steering.resume, steering.retry, steering.purge],
    "Analyse": [parsing.reparse, parsing.rank, simulating.simulate],
    "Data out and in": [exporting.export, exporting.import_command],
    "Maintain": [maintaining.verify, maintaining.compact, watching.metrics, maintaining.db],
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
    """
