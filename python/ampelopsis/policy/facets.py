"""Lists whose filters combine without end: what one page shows of that. amp_weigh_listings keeps the score.

A query is read as *terms*, each a name with one value, so `color=red,blue` is two. A link to the page's own path is a
*sibling*. A page's *finds* are what it could be the first to bring: its links, its siblings' terms, its words and its
passages. They leave out what merely repeats the page's own query, which is new on every combination.
"""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ampelopsis.model import Link
from ampelopsis.policy.parameters import digest

MAX_TERMS = 40
MAX_NAME = 100
# A line with this many words of its own is prose, and not a label or a count.
PASSAGE_WORDS = 20

_JOINER = re.compile(r"[,|;~]|%2C|%7C|%3B", re.IGNORECASE)
# The columns to sort by, as in `o=2.-1.3`. Elsewhere a dot is part of a value.
_COLUMNS = re.compile(r"-?\d\d?(?:\.-?\d\d?)+")
_INDEX = re.compile(r"(?:\[|%5B)\d*(?:\]|%5D)$", re.IGNORECASE)
_PAGING = re.compile(
    r"(?:p|pg|pn|paged?|page[_-]?(?:n[or]|num|number|index)|(?:current|cur|product)[_-]?page|pagina|seite"
    r"|start|offset|skip|from)=\d+",
    re.IGNORECASE,
)
_UNSET = re.compile(r"[^=]*=(?:all|any)?", re.IGNORECASE)
_HOLDS_A_QUERY = re.compile(r"\?|%3F|%3D", re.IGNORECASE)
# Numbers and hexadecimal ids are no words: counts, clocks and tokens differ on every page.
_WORD = re.compile(r"\b(?![\da-f]+\b)[^\W\d]\w*")


class Selection(NamedTuple):
    """What a URL's query asks for."""

    url: str
    # In the order in which they are spelt.
    terms: tuple[str, ...]
    # The terms that may be filters: all but page numbers, and those that are set to nothing.
    choices: tuple[str, ...]


class Listing(NamedTuple):
    """A page with a query, as evidence on the filters of its path."""

    # JSON: see amp_weigh_listings.
    evidence: str
    # The siblings that the evidence may cut or merge.
    combinations: list[str]


def _name(term: str) -> str:
    return term.partition("=")[0]


@lru_cache(maxsize=4096)
def _terms(pair: str) -> tuple[tuple[str, bool], ...]:
    """Each term of one parameter, and whether it is a choice."""
    name, equals, values = pair.partition("=")
    parts = values.split(".") if _COLUMNS.fullmatch(values) else _JOINER.split(values)
    terms = [_INDEX.sub("", name) + equals + value for value in parts]
    return tuple((term, not (_PAGING.fullmatch(term) or _UNSET.fullmatch(term))) for term in terms)


def selection(url: str) -> Selection | None:
    """Reads a URL's query, unless it is too long to be a choice of filters."""
    terms = [term for pair in url.partition("?")[2].split("&") if pair for term in _terms(pair)]
    if len(terms) > MAX_TERMS or any(len(_name(term)) > MAX_NAME for term, _ in terms):
        return None
    return Selection(url, tuple(term for term, _ in terms), tuple(term for term, is_choice in terms if is_choice))


def listing(url: str, page_digest: int, text: str, links: Sequence[Link], kept: Collection[str]) -> Listing | None:
    """What a page with a query shows of its path's filters. A parameter in `kept` is never one."""
    own = selection(url)
    if own is None:
        return None
    path, _, query = url.partition("?")
    prefix, own_pairs, chosen = path + "?", set(query.split("&")), set(own.choices)
    siblings, targets = [], []
    for target in dict.fromkeys(link.url for link in links if link.kind != "asset"):
        if target.startswith(prefix) and (sibling := selection(target)):
            siblings.append(sibling)
        else:
            targets.append(_without_echo(target, own_pairs))
    if not siblings and len(own.terms) < 2:
        return None

    wider = [each for sibling in siblings if len(each := set(sibling.choices)) == len(chosen) + 1 and each > chosen]
    combinations = [sibling for sibling in siblings if len(sibling.terms) > 1 and sibling.url != url]
    sibling_terms = {prefix + term for sibling in siblings for term in sibling.terms}
    # A link to the page itself may be spelt either way.
    leads_to = ["&".join(terms) for sibling in siblings if (terms := sorted(sibling.terms)) != sorted(own.terms)]
    evidence = {
        "path": path,
        "has": sorted(map(_name, chosen)),
        "adds": sorted({_name(term) for each in wider for term in each - chosen}),
        "kept": [_INDEX.sub("", name) for name in kept],
        "digest": digest(str(page_digest), *targets, *leads_to),
        # Products may share the list's path. The filters on offer and those in force add up to the same on each page.
        "items": digest(*sorted({*targets, *chosen, *(term for sibling in siblings for term in sibling.choices)})),
        "finds": [*targets, *sibling_terms, *_wording(text, query, links)],
        "selections": [each._asdict() for each in (own, *combinations)],
    }
    return Listing(json.dumps(evidence), [each.url for each in combinations])


def _without_echo(url: str, own_pairs: Collection[str]) -> str:
    """A link less the parameters that carry the page's filters along, or the way back to it."""
    path, mark, query = url.partition("?")
    if not mark:
        return url
    kept = [pair for pair in query.split("&") if pair not in own_pairs and not _HOLDS_A_QUERY.search(pair)]
    return f"{path}?{'&'.join(kept)}" if kept else path


def _wording(text: str, query: str, links: Sequence[Link]) -> Iterator[str]:
    """A page's words, and its passages, since a new one may be made of old words."""
    labels = set(_WORD.findall(" ".join([query, *(link.anchor for link in links)]).lower()))
    words: set[str] = set()
    for line in text.lower().splitlines():
        found = _WORD.findall(line)
        words.update(found)
        if len(found) >= PASSAGE_WORDS:
            prose = [word for word in found if word.isalpha() and word not in labels]
            if len(prose) >= PASSAGE_WORDS:
                yield str(digest(*prose))
    yield from words
