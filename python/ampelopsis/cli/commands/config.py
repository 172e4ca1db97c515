"""The command config."""

from collections.abc import Sequence

import click

from ampelopsis.cli.options import with_crawl
from ampelopsis.cli.output import tables
from ampelopsis.cli.output.terminal import note
from ampelopsis.config.ini import canonical_name
from ampelopsis.config.precedence import show
from ampelopsis.config.settings import ROOT, SPECS, Sections, kind_of
from ampelopsis.crawl import Crawl
from ampelopsis.db import rules
from ampelopsis.db.query import Column
from ampelopsis.errors import NoCrawlError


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
