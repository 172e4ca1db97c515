"""The command status."""

import time
from dataclasses import asdict

import click

from ampelopsis.cli.options import json_option, with_crawl
from ampelopsis.cli.output import alert_troubles, summary, tables, terminal
from ampelopsis.cli.output.progress import Progress
from ampelopsis.cli.output.terminal import say
from ampelopsis.crawl import Crawl
from ampelopsis.db import status as db_status
from ampelopsis.db.query import Column
from ampelopsis.model import Status
from ampelopsis.text.figures import counted, size


@click.command()
@json_option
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
    for name in ("pages", "fetched", "queued", "failed", "skipped", "unparsed", "unindexed"):
        say(f"  {name:9}{getattr(current, name):>12,}")
    say(f"  {'bodies':9}{size(current.body_bytes):>12}, stored in {size(current.stored_bytes)}")
    summary.report_parse_errors(crawl)
    alert_troubles.report(crawl)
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
    return tables.to_json(
        asdict(current) | {"complete": current.complete, "parse_errors": errors} | alert_troubles.counts(crawl)
    )
