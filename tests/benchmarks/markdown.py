"""The CPU time that a page's Markdown takes on one core, beside trafilatura's for the same pages."""

import time
from statistics import median

from ampelopsis import readers
from ampelopsis.readers.document import ContentOptions


def ours(url, body):
    return readers.content("text/html", url, {}, body, ContentOptions()).markdown


def trafilatura(url, body):
    """With its defaults, so it is spared the links and images that ours writes."""
    from trafilatura import extract

    return extract(body, url=url, output_format="markdown")


def _seconds(entrants, files):
    """They take turns at each page, so that a slow spell of the machine falls on all."""
    spent = dict.fromkeys(entrants, 0.0)
    for file in files:
        url, body = f"http://pages.invalid{file}", file.read_bytes()
        for name, convert in entrants.items():
            started = time.process_time()
            convert(url, body)
            spent[name] += time.process_time() - started
    return spent


def markdown(bench):
    files = sorted(bench.web.pages.rglob("*.html"))
    if not files:
        raise SystemExit(f"{bench.web.pages} has no .html file")
    entrants = {"ampelopsis": ours} | ({"trafilatura": trafilatura} if bench.peers else {})
    _seconds(entrants, files[:3])  # Imports and models are not counted.
    rounds = [_seconds(entrants, files) for _ in range(bench.runs)]
    spent = {name: median(each[name] for each in rounds) for name in entrants}
    print(f"{'':24}{'pages':>10}{'CPU s':>9}{'ms a page':>11}")
    for name, seconds in spent.items():
        remark = "" if name == "ampelopsis" else f"ampelopsis is {seconds / spent['ampelopsis']:.2f}× as fast"
        print(f"{name:24}{len(files):10,}{seconds:9.1f}{1000 * seconds / len(files):11.2f}  {remark}", flush=True)
