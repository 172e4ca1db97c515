"""Commands that read a crawl and change nothing, but for `config --unset` and the user's own SQL."""

import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict

import click

from ampelopsis.analysis.why import Explanation
from ampelopsis.cli import summary, tables, terminal
from ampelopsis.cli.options import with_crawl
from ampelopsis.cli.progress import Progress
from ampelopsis.cli.terminal import note, say
from ampelopsis.config.ini import canonical_name
from ampelopsis.config.precedence import show
from ampelopsis.config.settings import ROOT, SPECS, Sections, kind_of
from ampelopsis.crawl import Crawl
from ampelopsis.db import binaries, query, rules
from ampelopsis.db import status as db_status
from ampelopsis.db.query import Column
from ampelopsis.errors import NoCrawlError
from ampelopsis.model import Status
from ampelopsis.text.figures import counted, size

_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@_json
@click.option("--watch", is_flag=True, help="Keep showing it until the crawl is complete.")
@with_crawl
def status(crawl: Crawl, as_json: bool, watch: bool) -> None:
    """Show how far the crawl is."""
    current = crawl.status()
    progress = Progress(current)
    while watch and current.outlook in ("working", "unseeded"):
        if as_json:
            print(_status_json(crawl, current), flush=True)
        time.sleep(1 if as_json else 0.25)
        current = crawl.status()
        if not as_json:
            progress.show(current)
    terminal.live("")
    if as_json:
        print(_status_json(crawl, current))
        return
    if current.outlook == "waiting":
        say(summary.waiting(crawl))
    elif current.outlook != "working":
        say("The crawl is complete." if current.complete else "The crawl has no seeds yet.")
    elif current.downloaders or current.parsers or current.drivers:
        drivers = f", {counted(current.drivers, 'driver')}" if current.drivers else ""
        downloaders = counted(current.downloaders, "downloader")
        say(f"Running, with {downloaders}{drivers} and {counted(current.parsers, 'parser')}.")
        if db_status.needs_browser(crawl.connect()):
            say("Some pages need a browser, and wait for the command drive.")
    else:
        say("The crawl is not complete, and no worker is running. The command crawl resumes it.")
    for name in ("pages", "fetched", "queued", "failed", "skipped", "unparsed"):
        say(f"  {name:9}{getattr(current, name):>12,}")
    say(f"  {'bodies':9}{size(current.body_bytes):>12}, stored in {size(current.stored_bytes)}")
    summary.report_parse_errors(crawl)
    for instance, queued in db_status.absent_instances(crawl.connect()):
        say(f"{counted(queued, 'URL waits', 'URLs wait')} for a downloader with instance = {instance}.")
    if workers := db_status.workers(crawl.connect()):
        say()
        columns = [
            Column(name, name in ("hosts", "claimed")) for name in ("worker", "stage", "instance", "hosts", "claimed")
        ]
        rows = [(each.name, each.stage, each.instance, str(each.hosts), str(each.claimed)) for each in workers]
        tables.table(columns, rows, cut=False)


def _status_json(crawl: Crawl, current: Status) -> str:
    errors = db_status.parse_errors(crawl.connect()).pages
    return tables.to_json(asdict(current) | {"complete": current.complete, "parse_errors": errors})


@click.command()
@click.argument("statement", required=False, metavar="[QUERY]")
@click.option("--format", "form", type=click.Choice(list(tables.WRITERS), case_sensitive=False), default="table")
@with_crawl
def sql(crawl: Crawl, statement: str | None, form: str) -> int:
    """Run a query; with none, open psql.

    The views are urls, pages, links, broken_links, fetches, hosts, items, item_history, changes,
    duplicates, parameters, inbox and workers.

    \b
      ampelopsis sql "select url, title from pages limit 10"
      ampelopsis sql --format csv "select * from broken_links" > broken.csv
    """
    session = crawl.connect()
    if statement is None and sys.stdin.isatty():
        query.refresh_statistics(session)
        signal.signal(signal.SIGINT, lambda *_: None)  # It is psql's to handle.
        return subprocess.call([binaries.psql(), crawl.database.url()], env=crawl.database.environment())
    statement = sys.stdin.read().removeprefix("\ufeff") if statement is None else statement
    tables.WRITERS[form](query.stream(session, statement, as_text=form in ("table", "csv")))
    return 0


@click.command()
@click.argument("url")
@click.option("-H", "--headers", is_flag=True, help="Print the status line and headers before the body.")
@click.option("--at", metavar="TIME", help="The version of that time, such as 2030-12-31 or '2 days ago'.")
@with_crawl
def dump(crawl: Crawl, url: str, headers: bool, at: str | None) -> None:
    """Print the stored body of a URL, byte for byte."""
    head, body = crawl.dump(url, at)
    data = head + body if headers else body
    if sys.stdout.isatty():
        say(data.decode(errors="replace").replace("\r\n", "\n"))
    else:
        sys.stdout.buffer.write(data)


@click.command()
@click.argument("url")
@click.option("--since", metavar="TIME", help="From the version of that time, not only the last change.")
@with_crawl
def diff(crawl: Crawl, url: str, since: str | None) -> None:
    """Show how a page's text and items last changed."""
    lines = crawl.diff(url, since)
    for line in lines:
        say(line)
    if not lines:
        note("The stored versions do not differ in title, text or items.")


@click.command()
@click.argument("url")
@_json
@with_crawl
def why(crawl: Crawl, url: str, as_json: bool) -> None:
    """Tell what became of any URL, and how it was found."""
    found = crawl.why(url)
    if as_json:
        print(tables.to_json(asdict(found)))
        return
    say(found.url)
    say(f"  {_fate(found)}")
    if found.redirect_to:
        onward = f", and in the end to {found.final_url}" if found.final_url not in (None, found.redirect_to) else ""
        say(f"  It redirects to {found.redirect_to}{onward}")
    if found.state == "queued":
        say(f"  Next due: {found.due_at.astimezone():%Y-%m-%d %H:%M:%S}" if found.due_at else "  Its host is paused.")
    if found.trail:
        say(f"\nHow it was found (depth {found.depth}):")
        for step, via in found.trail:
            say(f"  {via:10}  {step}")
    if found.attempts:
        say("\nAttempts:")
        for each in found.attempts:
            outcome = (
                f"{each['reason']}: {each['detail']}"
                if each["reason"]
                else f"HTTP {each['status']}, {size(each['size'])}"
            )
            say(f"  {each['fetched_at'].astimezone():%Y-%m-%d %H:%M:%S}  {each['duration_ms']:>6,} ms  {outcome}")


def _fate(found: Explanation) -> str:
    if found.state == "unseen":
        fate = f"not seen, and would be skipped ({found.reason})" if found.reason else "not seen"
    elif found.reason:
        fate = f"{found.state} ({found.reason})"
    else:
        fate = f"fetched, with HTTP {found.status}" if found.state == "fetched" else found.state
    return f"{fate}: {found.detail}" if found.detail else fate


@click.command()
@click.option("--unset", multiple=True, metavar="NAME", help="Make the crawl forget a rule or a login.")
@click.option("--host", metavar="HOST", help="With --unset: only for this host's section.")
@with_crawl
def config(crawl: Crawl, unset: Sequence[str], host: str | None) -> None:
    """Show each setting in force, and where it came from."""
    given = crawl.config
    for name in unset:
        if not crawl.forget(name, host):
            note(f"The crawl does not remember {name}.")
        for origin in {named[key] for named in given.origins.values() for key in named if key == canonical_name(name)}:
            note(f"{origin} still sets {name}. Remove it there too.")
    if unset:
        return

    remembered: tuple[Sections, Sections]
    try:
        remembered = given.over(*rules.remembered(crawl.connect()))
    except NoCrawlError:
        remembered = {}, {}
    values, origins = remembered
    rows = []
    for section in sorted({ROOT, *origins, *given.values}):
        for name, spec in SPECS.items():
            if name in given.values.get(section, {}):
                value, origin = (
                    show(name, given.values[section][name]),
                    given.origins.get(section, {}).get(name, "default"),
                )
            elif name in origins.get(section, {}):
                value = (
                    show(name, values[section][name])
                    if kind_of(section, name) == "rule"
                    else "(needed, and not set here)"
                )
                origin = f"remembered by the crawl, from {origins[section][name]}"
            elif section == ROOT:
                value, origin = show(name, spec.default), "default"
            else:
                continue
            rows.append((f"[host:{section}] {name}" if section else name, value, origin))
    tables.table([Column(name, False) for name in ("setting", "value", "from")], rows, cut=False)
