"""Seeds as people write them: a host name or a URL, alone on a line or in a column of a table."""

import csv
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from ampelopsis.text.quotes import unquoted
from ampelopsis.web.urls import has_path, host_of, normalize, route_of, without_password

_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:(?!\d+(?:[/?#]|$))")
_HOST = re.compile(r"(?:(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?|\[[0-9a-f:.]+\])(?::\d+)?")
# In a file, a name needs a dot or a port to count as a host: a lone word may be a title.
_BARE = re.compile(
    r"(?:(?:[^\s/:@.,;]+\.)+[^\W\d_][\w-]+\.?|(?:\d{1,3}\.){3}\d{1,3}|localhost|\[[\da-f:.]+\]|[^\W\d][\w-]*(?=:\d))"
    r"(?::\d+)?(?:[/?#]\S*)?",
    re.IGNORECASE,
)
# Names of a URL column, the most telling first.
_HEADINGS = (
    "url",
    "seed",
    "address",
    "link",
    "loc",
    "href",
    "uri",
    "website",
    "site",
    "page",
    "host",
    "hostname",
    "domain",
)
_SAMPLE = 200


class Seed(NamedTuple):
    url: str
    # The user gave no scheme, and https is a guess.
    guessed: bool = False
    # See policy/options.py.
    options: str | None = None
    # It is part of the URL only on a host that is rendered.
    route: str = ""


class BadSeed(NamedTuple):
    problem: str


def seed(text: str) -> Seed | BadSeed:
    text = text.strip()
    guessed = False
    if not text.startswith(("http://", "https://")):
        text = unquoted(text.strip("\ufeff\u200b<>"))
        guessed = not _SCHEME.match(text)
        if not guessed and not text.lower().startswith(("http:", "https:")):
            return _bad(text, "is not an http or https URL")
        if guessed and ((text.startswith((".", "/")) and not text.startswith("//")) or text.isdigit()):
            return _bad(text, "is not a host name or a URL")
    if (" " in text or "\t" in text) and re.search(r"\t|\s\s|\shttps?://", text):
        return _bad(text, "holds more than a URL: give each seed a line of its own, and put # before a remark")
    written = "https://" + text if guessed else text
    url = normalize(written)
    if not url or not _HOST.fullmatch(host_of(url)) or (guessed and host_of(url) in ("http", "https")):
        return _bad(text, "is not a host name or a URL")
    if "@" in written and re.match(r"[^/]*/*[^/?#]*@", written):
        return _bad(text, "holds a login: seed the URL without it, and set basic_auth")
    if guessed and re.match(r"[^/]*:80(/|$)", text):
        return seed("http://" + text)
    return Seed(url, guessed, route=route_of(text))


def from_line(text: str) -> list[Seed | BadSeed]:
    """Seeds with commas and spaces between them. A space alone may be a slip, so it counts only before a scheme."""
    groups = [group.split() for group in re.split(r"[,;](?:\s+|$)", text)]
    for words in groups:
        for before, word in pairwise(words):
            if not _looks_like_seed(before) or not re.match(r"[<\"']?\w+://", word):
                advice = "write it as %20 if it is part of one URL" if has_path(before) else "remove it if it is a slip"
                return [_bad(f"{before} {without_password(word)}", f"has a space: {advice}, or put a comma before it")]
    words = [word for group in groups for word in group]
    found = [seed(word) for word in words]
    return [
        _bad(word, "is not a host name or a URL (if it is a host, put http:// before it)")
        if len(words) > 1 and isinstance(each, Seed) and not _looks_like_seed(word)
        else each
        for word, each in zip(words, found, strict=True)
    ]


def _bad(text: str, problem: str) -> BadSeed:
    return BadSeed(f"{without_password(text)[:100]!r} {problem}")


def _looks_like_seed(cell: str) -> bool:
    cell = unquoted(cell.strip().strip("\ufeff\u200b<>"))
    return cell[:8].lower().startswith(("http://", "https://")) or bool(_BARE.fullmatch(cell))


def _heading_rank(cell: str) -> int | None:
    words = [word.removesuffix("s") if word != "address" else word for word in re.findall(r"[a-z]+", cell.lower())]
    if _looks_like_seed(cell) or not 0 < len(words) <= 3:
        return None
    return next((2 * n + (len(words) > 1) for n, name in enumerate(_HEADINGS) if name in words), None)


def _is_remark(line: str) -> bool:
    return line.lstrip().startswith("#") or not line.strip(' \t,;|"\xa0\x1a\ufeff')


def _cells(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return [line]
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]


def _delimiter(sample: list[str]) -> str | None:
    """A comma may as well be part of a URL, so it takes a heading, or a cell before the URL, to make a table."""
    for delimiter in "\t;,|":
        rows = [cells for line in sample if len(cells := _cells(line, delimiter)) > 1]
        seeded = [cells for cells in rows if any(map(_looks_like_seed, cells))]
        headed = any(_heading_rank(cell) is not None for cells in rows if cells not in seeded for cell in cells)
        apart = [cells for cells in seeded if delimiter == "\t" or not _is_one_url(delimiter.join(cells), cells)]
        if (headed and seeded) or 2 * len(apart) > sum(
            any(map(_looks_like_seed, _cells(s, delimiter))) for s in sample
        ):
            return delimiter
    return None


def _doubt(sample: list[str]) -> BadSeed | None:
    """A list with no heading, whose every line would also be a row of one table."""
    for delimiter in ",;|":
        rows = [line.split(delimiter) for line in sample]
        if len(rows) > 1 and all(len(cells) == len(rows[0]) > 1 and _looks_like_seed(cells[0]) for cells in rows):
            return BadSeed(
                f"every line has a {delimiter!r}, which may end its URL or be part of it: "
                f"add the first line url{delimiter}name if this is a table, or url if it is a list"
            )
    return None


def _is_one_url(line: str, cells: list[str]) -> bool:
    has_path = re.match(r"(?:https?://)?[^/]+/(?!/)", cells[0].lower().removeprefix("https://").removeprefix("http://"))
    return (
        bool(has_path) and " " not in line.strip() and cells[-1] != "" and not any("://" in cell for cell in cells[1:])
    )


def _column(rows: list[list[str]]) -> tuple[int, int] | BadSeed:
    """Which column holds the seeds, and how many rows of title and heading come first."""
    first = next((n for n, cells in enumerate(rows) if any(map(_looks_like_seed, cells))), len(rows))
    columns = {n for cells in rows[first:] for n, cell in enumerate(cells) if _looks_like_seed(cell)} or {0}
    mistyped = (n for n, cells in enumerate(rows[:first]) if any(re.match(r"\w+://", cell) for cell in cells))
    for above in reversed(range(next(mistyped, first))):
        ranked = [(rank, n) for n, cell in enumerate(rows[above]) if (rank := _heading_rank(cell)) is not None]
        ranked = sorted(pair for pair in ranked if pair[1] in columns)
        if len(ranked) == 1 or (ranked and ranked[0][0] < ranked[1][0]):
            return ranked[0][1], above + 1
    full = {n for cells in rows[first:] for n, cell in enumerate(cells) if "://" in cell} or columns
    if len(full) > 1:
        numbers = " and ".join(str(n + 1) for n in sorted(full))
        return BadSeed(f"columns {numbers} all hold URLs: put the heading url above the one to crawl")
    if first == len(rows) or len(rows[first]) == 1:
        return min(full), 0
    # Titles fill one cell and the heading several. Any row below that is data, be it bad.
    heading = next((n for n, cells in enumerate(rows[:first]) if sum(map(bool, cells)) > 1), first)
    return min(full), heading + (heading < first and not any("://" in cell for cell in rows[heading]))


def from_text(text: str) -> Iterator[Seed | BadSeed]:
    """The seeds in a list or a table, with each bad line's number and problem."""
    lines = text.split("\n")
    sample = list(islice((line for line in lines if not _is_remark(line)), _SAMPLE))
    delimiter = _delimiter(sample)
    layout = (None if delimiter else _doubt(sample)) or _column([_cells(line, delimiter) for line in sample])
    if isinstance(layout, BadSeed):
        yield layout
        return
    column, skip = layout
    for number, cell in _numbered_cells(lines, delimiter, column):
        if skip:
            skip -= 1
        elif cell.strip():
            found = seed(cell.partition(" #")[0])
            if isinstance(found, Seed) and found.guessed and not _looks_like_seed(cell.partition(" #")[0]):
                found = _bad(cell.strip(), "is not a host name or a URL (if it is a host, put http:// before it)")
            yield found if isinstance(found, Seed) else BadSeed(f"line {number}: {found.problem}")


def _numbered_cells(lines: list[str], delimiter: str | None, column: int) -> Iterator[tuple[int, str]]:
    if delimiter is None:
        yield from ((number, line) for number, line in enumerate(lines, 1) if not _is_remark(line))
        return
    index = 0
    while index < len(lines):
        line, index = lines[index], index + 1
        number = index
        if _is_remark(line):
            continue
        # A quoted cell may span lines. A stray quote must not swallow the rows below it.
        if line.count('"') % 2:
            for end in range(index, min(index + 50, len(lines))):
                if lines[end].count('"') % 2:
                    if re.search(rf'(^|{re.escape(delimiter)}) *"[^"]*$', line.replace('""', "")):
                        line, index = " ".join(lines[index - 1 : end + 1]), end + 1
                    break
        cells = _cells(line, delimiter)
        yield number, cells[column] if column < len(cells) else line
