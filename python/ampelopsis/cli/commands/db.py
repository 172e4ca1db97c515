"""The command db and its subcommands, which look after the database."""

import os

import click

from ampelopsis.cli.options import again, settings_options, with_crawl
from ampelopsis.cli.output import terminal
from ampelopsis.cli.output.terminal import note, say
from ampelopsis.crawl import Crawl
from ampelopsis.db import schema
from ampelopsis.db.embedded import EmbeddedServer
from ampelopsis.db.upgrade import reclaim_names
from ampelopsis.errors import NoCrawlError, UsageError
from ampelopsis.text.figures import counted, size


@click.group()
@settings_options
def db() -> None:
    """Start and stop the embedded server; back up, restore, upgrade."""


def _embedded(crawl: Crawl) -> EmbeddedServer:
    if not crawl.database.server:
        raise UsageError(f"This crawl uses {crawl.database.place}, which is yours to start and stop.")
    return crawl.database.server


@db.command()
@with_crawl
def start(crawl: Crawl) -> None:
    """Start the embedded server, and keep it up until db stop."""
    server = _embedded(crawl)
    crawl.connect(create=True)
    server.keep(True)
    say(crawl.database.url())
    note(f"The server stays up until: {again('db', 'stop')}")


@db.command()
@with_crawl
def stop(crawl: Crawl) -> None:
    """Stop the embedded server, once no command uses it."""
    server = _embedded(crawl)
    if not server.exists:
        raise NoCrawlError(crawl.database.place)
    server.keep(False)
    if server.running:
        server.enter()
        crawl.close()
    say("The server will stop when the commands that use it end." if server.running else "The server is stopped.")


@db.command()
@with_crawl
def url(crawl: Crawl) -> None:
    """Print the database's address for other tools, with no password."""
    crawl.connect()
    say(crawl.database.url())
    if crawl.database.server and not crawl.database.server.kept:
        note(f"The server runs only while a command does. To keep it up: {again('db', 'start')}")


@db.command()
@with_crawl
def upgrade(crawl: Crawl) -> None:
    """Bring the schema up to date, as any command by its owner does."""
    session = crawl.connect()
    for notice in reclaim_names(session, crawl.database.schema):
        note(notice)
    say(f"The schema is up to date, at migration {schema.version(session).migration}.")


@db.command()
@click.argument("path", metavar="FILE")
@with_crawl
def backup(crawl: Crawl, path: str) -> None:
    """Write the crawl to one file. It may be running."""
    meter = terminal.Meter()
    crawl.backup(path, lambda done: meter.show(f"{size(done)} read"))
    terminal.live("")
    say(f"Wrote {path}, {size(os.path.getsize(path))}.")
    if store := crawl.rules().root.body_store:
        note(f"The bodies in {store} are not in it. Copy them now, before the next compact or purge.")


@db.command()
@click.argument("path", metavar="FILE")
@with_crawl
def restore(crawl: Crawl, path: str) -> None:
    """Make the crawl from a backup, on any server.

    \b
      ampelopsis db restore crawl.zip --set dsn=postgresql://db/crawls
    """
    meter = terminal.Meter()
    crawl.restore(path, lambda done: meter.show(f"{size(done)} restored"))
    terminal.live("")
    say(f"Restored {counted(crawl.status().pages, 'page')} into {crawl.database.place}.")


@db.command()
@click.argument("role")
@with_crawl
def grant(crawl: Crawl, role: str) -> None:
    """Let an existing role read the crawl, and nothing more."""
    crawl.grant(role)
    say(f"The role {role} may now read the views in schema {crawl.database.schema}.")
