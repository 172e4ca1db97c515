"""The simulate command."""

import re
from collections.abc import Sequence

import click

from ampelopsis.analysis.simulation import graph
from ampelopsis.analysis.simulation.run import simulate as simulate_written
from ampelopsis.analysis.simulation.simulator import Simulation
from ampelopsis.cli.options import load_config, with_crawl
from ampelopsis.cli.output import tables
from ampelopsis.cli.output.terminal import note, say
from ampelopsis.crawl import Crawl
from ampelopsis.db.query import Column
from ampelopsis.errors import UsageError
from ampelopsis.text.figures import counted


@click.command()
@click.argument("seeds", nargs=-1, metavar="[SEED]...")
@click.option("--graph", "path", metavar="FILE", help="A graph of your own, in lines such as: /a -> /b /c")
@click.option(
    "--compare", multiple=True, metavar="ORDER", help="Compare these orders; give several, or a list with commas."
)
@click.option("--preview", is_flag=True, help="List what the settings given here would drop (-) and admit (+).")
@with_crawl
def simulate(crawl: Crawl, seeds: Sequence[str], path: str | None, compare: Sequence[str], preview: bool) -> None:
    """Show what a crawl would fetch, with no request and no change.

    \b
      ampelopsis simulate --set download_preference=novelty
      ampelopsis simulate --compare breadth,depth,novelty
      ampelopsis simulate --preview --set url_blacklist_rx=/tag/
    """
    if path and preview:
        raise UsageError("--preview compares with a stored crawl's rules, so it takes no --graph.")
    pages = graph.read(path) if path else None
    stored = None if path else graph.stored(crawl.connect())

    def run(**settings: str) -> Simulation:
        config = load_config(**settings) if settings else crawl.config
        if pages is not None:
            return simulate_written(pages, seeds, config)
        return crawl.simulate(*seeds, config=config, graph=stored)

    if orders := [order for given in compare for order in given.split(",")]:
        paydirt = crawl.config.local.paydirt_rx or (None if path else crawl.rules().root.paydirt_rx)
        _compare({order: run(download_preference=order) for order in orders}, paydirt)
        return
    found = run()
    if not preview:
        for url in found.sequence:
            say(url)
    unknown = (
        f" The links of {len(found.unknown):,} are unknown, so there may be more." if found.unknown and stored else ""
    )
    note(f"It would request {counted(len(found.sequence), 'URL')} and skip {len(found.skipped):,}.{unknown}")
    if stored and (preview or crawl.rules(foresee=True).sections != crawl.rules().sections):
        before = crawl.simulate(*seeds, graph=stored, remembered=True).sequence
        was, now = set(before), set(found.sequence)
        for url in before if preview else ():
            if url not in now:
                say(f"- {url}  ({found.skipped.get(url, 'no longer reached')})")
        for url in found.sequence if preview else ():
            if url not in was:
                say(f"+ {url}")
        (say if preview else note)(
            f"Beside the crawl's rules, this drops {len(was - now):,}, admits {len(now - was):,}."
        )


def _compare(results: dict[str, Simulation], paydirt: str | None) -> None:
    names = ["order", "requests", "folders in first 10%", "in first 50%"] + ["first paydirt", "mean paydirt"] * bool(
        paydirt
    )
    rows = []
    for order, found in results.items():
        size = len(found.sequence)
        folders = [url.partition("?")[0].rpartition("/")[0] for url in found.sequence]
        figures = [size, len(set(folders[: -(-size // 10)])), len(set(folders[: -(-size // 2)]))]
        if places := [
            n for n, url in enumerate(found.sequence, 1) if paydirt and re.search(paydirt, url, re.IGNORECASE)
        ]:
            figures += [places[0], round(sum(places) / len(places))]
        rows.append([order, *(f"{figure:,}" for figure in figures), "", ""][: len(names)])
    tables.table([Column(name, name != "order") for name in names], rows, cut=False)
