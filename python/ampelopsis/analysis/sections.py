"""The sections of a page's Markdown, found through its passages. A section holds its subsections."""

import re
from itertools import groupby
from urllib.parse import unquote

from ampelopsis.db.contents import SectionedContent

_STEP = " > "


def outline(page: SectionedContent) -> list[str]:
    """The path of each section that has text of its own."""
    return [_STEP.join(path) for path, _ in groupby(each.headings for each in page.passages) if path]


def named(page: SectionedContent, name: str) -> list[str]:
    """The sections with this heading, or whose path ends so. Case and punctuation count only to tell some apart."""
    for spelling in (str.strip, _bare):
        wanted, found, end = spelling(name), [], 0
        for first, passage in enumerate(page.passages):
            path = passage.headings
            for depth in range(1, len(path) + 1):
                if wanted and first >= end and any(spelling(_STEP.join(path[n:depth])) == wanted for n in range(depth)):
                    end = _end_of_section(page, first, depth)
                    found.append((first, end))
        if found:
            return _texts(page, found)
    return []


def linked(page: SectionedContent, fragment: str) -> list[str]:
    """The section that a link's fragment leads to, or the page of a PDF. Else those with a heading like it."""
    wanted = unquote(fragment)
    places = [n for n, each in enumerate(page.passages) if unquote(each.fragment or "") == wanted]
    if not places:
        return named(page, wanted)
    # Headings without an id share the fragment before them, so a link may mean any of those passages.
    first, end = places[0], places[-1] + 1
    if (depth := len(page.passages[first].headings)) and not wanted.startswith("page="):
        end = max(end, _end_of_section(page, first, depth))
    return _texts(page, [(first, end)])


def _bare(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _end_of_section(page: SectionedContent, first: int, depth: int) -> int:
    path, count = page.passages[first].headings[:depth], len(page.passages)
    return next((n for n in range(first, count) if page.passages[n].headings[:depth] != path), count)


def _texts(page: SectionedContent, runs: list[tuple[int, int]]) -> list[str]:
    """The Markdown of each run of passages. Joining their texts would break a table or a sentence that was cut."""
    markdown, spans, end = page.markdown or "", [], 0
    for passage in page.passages:
        start = markdown.index(passage.text, end)
        spans.append((start, end := start + len(passage.text)))
    return [markdown[spans[first][0] : spans[last - 1][1]] for first, last in runs]
