"""Passages' embeddings. A `recipe` stands for the model, since only vectors of one model can be compared."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from ampelopsis.db.indexing import IndexPage
from ampelopsis.db.session import Row, Session

SCAN_ROWS = 2000


class PassageVector(NamedTuple):
    host_id: int
    url_id: int
    position: int
    # What the model reads: the title, the headings and the passage.
    text: str
    digest: str
    # As `literal` writes it. None while the page has none for this text.
    vector: str | None


class Candidates(NamedTuple):
    """Some passages, and a matrix with the vector of each."""

    # Each one's host_id, url_id and position, and its page's digest and is_copy.
    passages: list[tuple[int, int, int, UUID, bool]]
    vectors: NDArray[np.float32]


def literal(vector: NDArray[np.float32]) -> str:
    """A vector as the text of an SQL array."""
    return "{" + ",".join(f"{each:.7g}" for each in vector.tolist()) + "}"


def _keys(pages: Sequence[IndexPage]) -> dict[str, list[int]]:
    return {"host_ids": [page.host_id for page in pages], "url_ids": [page.url_id for page in pages]}


def passages(session: Session, pages: Sequence[IndexPage], recipe: int, max_characters: int) -> list[PassageVector]:
    """The passages within the first `max_characters` of each page, with the vectors that still hold."""
    return session.records(PassageVector, "passages_to_embed", **_keys(pages), recipe=recipe, most=max_characters)


def store(session: Session, pages: Sequence[IndexPage], recipe: int, made: list[PassageVector]) -> None:
    """Puts `made` in place of all that these pages had."""
    rows = [
        {"url_id": each.url_id, "position": each.position, "digest": each.digest, "vector": each.vector}
        for each in made
    ]
    session.run("store_vectors", **_keys(pages), recipe=recipe, made=json.dumps(rows))


def exist(session: Session, recipe: int) -> bool:
    return bool(session.value("has_vectors", recipe=recipe))


def build_index(session: Session, recipe: int, dimensions: int) -> None:
    """Has pgvector index this model's vectors, unless it does already, or the server or the role cannot."""
    session.run("index_vectors", recipe=recipe, dimensions=dimensions)


def _candidates(rows: list[Row], dimensions: int) -> Candidates:
    # An array's binary form is a header of five words, and then a length and a value for each element.
    words = np.frombuffer(b"".join(row[5] for row in rows), ">f4").reshape(len(rows), 5 + 2 * dimensions)
    return Candidates([row[:5] for row in rows], words[:, 6::2].astype(np.float32))


def nearest(session: Session, recipe: int, vector: NDArray[np.float32], under: str | None) -> Candidates:
    """Those under a URL among the thousand passages that pgvector finds nearest. None of them without its index."""
    return _candidates(session.rows("nearest_vectors", recipe=recipe, vector=literal(vector), under=under), len(vector))


def scan(session: Session, recipe: int, dimensions: int, under: str | None) -> Iterator[Candidates]:
    """All passages under a URL, a few at a time."""
    after = {"host_id": 0, "url_id": 0, "position": 0}
    while rows := session.rows(
        "scan_vectors", **after, recipe=recipe, dimensions=dimensions, under=under, max_rows=SCAN_ROWS
    ):
        yield _candidates(rows, dimensions)
        after = dict(zip(after, rows[-1], strict=False))
