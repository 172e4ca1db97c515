"""Storing the facts of pages."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from ampelopsis.db.indexing import IndexPage
from ampelopsis.db.session import Session
from ampelopsis.readers.facts import Facts, PageReference


class NewFact(NamedTuple):
    """amp_new_fact: a page's facts, or with no `ids` the word that it has none."""

    host_id: int
    url_id: int
    ids: str | None = None
    h1_count: int = 0
    needs_no_h1: bool = False
    is_shell: bool = False
    is_stub: bool = False
    not_found: str | None = None
    upgrades_requests: bool = False


class NewReferences(NamedTuple):
    """amp_new_references: those of one kind on one page. Each text has a line for each of them."""

    host_id: int
    url_id: int
    kind: str
    targets: str
    places: str
    fragments: str
    values: str
    flaws: str


def _lines(texts: Iterable[str]) -> str:
    return "\n".join([text.replace("\n", " ") for text in texts])


def _rows_of(page: IndexPage, references: list[PageReference]) -> Iterable[NewReferences]:
    for kind, some in groupby(sorted(references, key=attrgetter("kind")), attrgetter("kind")):
        _, *columns = zip(*some, strict=True)
        yield NewReferences(page.host_id, page.url_id, kind, *map(_lines, columns))


def store(session: Session, results: list[tuple[IndexPage, Facts | None]]) -> None:
    """Replaces these pages' facts."""
    rows: list[NewFact] = []
    references: list[NewReferences] = []
    for page, found in results:
        rows.append(NewFact(page.host_id, page.url_id))
        if found:
            plain = {name: getattr(found, name) for name in NewFact._fields[3:]}
            rows[-1] = rows[-1]._replace(ids=_lines(sorted(found.ids)), **plain)
            references += _rows_of(page, found.references)
    session.call("store_facts", facts=rows, refs=references)
