"""What an indexer hands back."""

from typing import NamedTuple


class Made(NamedTuple):
    """amp_made: a product was made of a page, or has this problem; or with no source, is to be forgotten."""

    host_id: int
    url_id: int
    source: int | None
    recipe: int
    problem: str | None = None


class NewContent(NamedTuple):
    """amp_new_content: a page's main content."""

    host_id: int
    url_id: int
    title: str | None
    markdown: str
    words: int
    author: str | None
    published_at: float | None


class NewPassage(NamedTuple):
    """amp_new_passage: one piece of a content."""

    host_id: int
    url_id: int
    position: int
    fragment: str | None
    headings: str
    text: str
