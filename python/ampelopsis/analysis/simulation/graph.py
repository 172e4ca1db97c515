"""A web to simulate a crawl on: a stored crawl's, or one written by hand."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ampelopsis.db import graph as db_graph
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError
from ampelopsis.model import Link
from ampelopsis.text.decoding import read_text
from ampelopsis.web.urls import normalize

BASE = "http://site.invalid/"
Written = Mapping[str, Iterable[str | Link]]


@dataclass
class Graph:
    """The pages, links and redirects that a simulated crawl can find."""

    seeds: list[str] = field(default_factory=list)
    # Of every page, in the order in which it has them.
    links: dict[str, list[Link]] = field(default_factory=dict)
    redirects: dict[str, str] = field(default_factory=dict)
    priorities: dict[str, int] = field(default_factory=dict)
    # URLs that were requested and gave no page, and those that were cut as traps.
    without_page: set[str] = field(default_factory=set)
    traps: set[str] = field(default_factory=set)
    # By host.
    in_sitemaps: dict[str, list[str]] = field(default_factory=dict)
    # By scheme and host.
    robots: dict[tuple[str, str], str] = field(default_factory=dict)


def resolved(reference: str, base: str = BASE) -> str:
    """Makes a path or URL of a written graph absolute, or raises UsageError."""
    if url := normalize(reference, base):
        return url
    raise UsageError(f"{reference!r} in the graph is neither an http(s) URL nor a path.")


def written(pages: Written, seeds: Iterable[str] = ()) -> Graph:
    """Builds a graph from a map of pages to their links. With no seeds, the first page is the seed."""
    graph = Graph(list(map(resolved, seeds)) or list(map(resolved, list(pages)[:1])))
    if not pages:
        raise UsageError("The graph has no pages. Write a page, then ->, then its links: /a -> /b /c")
    for page, targets in pages.items():
        url = resolved(page)
        given = (Link(each) if isinstance(each, str) else each for each in targets)
        graph.links.setdefault(url, []).extend(replace(link, url=resolved(link.url, url)) for link in given)
    return graph


def read(path: str | Path) -> dict[str, list[str]]:
    """Reads a graph file: a JSON object, a table headed source_url and target_url, or lines such as `/a -> /b /c`."""
    text = read_text(path)
    if text.lstrip().startswith("{"):
        try:
            return {page: [str(each) for each in [*targets]] for page, targets in json.loads(text).items()}
        except (ValueError, TypeError) as error:
            raise UsageError(f"{path} must map each page to a list of its links: {error}.") from None
    lines = text.split("\n")
    pages: dict[str, list[str]] = {}
    for number, line in enumerate(lines):
        names = [re.sub(r"[\W_]|url", "", cell) for cell in re.split(r"[,;\t|]", line.lower())]
        if "source" in names and "target" in names:
            source, target, delimiter = names.index("source"), names.index("target"), re.findall(r"[,;\t|]", line)[0]
            for row in csv.reader(lines[number + 1 :], delimiter=delimiter, skipinitialspace=True):
                if len(row) > max(source, target) and row[source].strip():
                    pages.setdefault(row[source].strip(), []).append(row[target])
            return pages
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.lstrip().startswith("#"):
            page, *targets = re.split(r"\s*(?:->|→)\s*", line.partition(" #")[0].strip())
            if len(targets) != 1 or not page or " " in page:
                raise UsageError(f"{path}, line {number}: write a page, then ->, then its links: /a -> /b /c")
            pages.setdefault(page, []).extend(each.rstrip(",;") for each in targets[0].split())
    return pages


def stored(session: Session) -> Graph:
    """Loads the graph of a stored crawl."""
    graph = Graph(robots=db_graph.robots_files(session))
    rows = sorted(db_graph.urls(session), key=lambda row: row.id)
    urls = {row.id: row.url for row in rows}
    for row in rows:
        if row.seed:
            graph.seeds.append(row.url)
        if row.priority:
            graph.priorities[row.url] = row.priority
        if row.is_page:
            graph.links[row.url] = []
        elif row.redirect_id in urls:
            graph.redirects[row.url] = urls[row.redirect_id]
        elif row.was_requested or row.is_trap:
            (graph.without_page if row.was_requested else graph.traps).add(row.url)
        if row.in_sitemap:
            graph.in_sitemaps.setdefault(row.url.split("/")[2], []).append(row.url)
    del rows
    shared: dict[tuple[int, bool], Link] = {}
    for page in db_graph.links(session):
        links = graph.links.get(urls.get(page.url_id, ""), [])
        for target, kind in zip(page.target_ids, page.kinds, strict=True):
            if target in urls and kind not in "aA":
                mark = target, kind.isupper()
                links.append(shared.get(mark) or shared.setdefault(mark, Link(urls[target], nofollow=mark[1])))
    return graph
