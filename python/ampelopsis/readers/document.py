"""What every reader gives."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from ampelopsis.model import Link

if TYPE_CHECKING:
    from turbohtml import Element

# In characters: a link's text, and a title or a description.
MAX_ANCHOR = 500
MAX_FIELD = 2000


class ParsedHtml(NamedTuple):
    """A page that is already parsed by the standard, so that its reader need not."""

    root: "Element"
    encoding: str


@dataclass
class Document:
    """What a body says. A field that has the name of a column of amp_document is stored there."""

    title: str | None = None
    description: str | None = None
    lang: str | None = None
    canonical: str | None = None
    # A line for each block. None if no reader knows the media type.
    text: str | None = None
    noindex: bool = False
    # The VERSION of the reader that made it.
    reader: str | None = None
    # A robots directive said so of all its links.
    nofollow: bool = False
    links: list[Link] = field(default_factory=list)
    too_many_links: bool = False
    # What references in the body resolve by.
    base: str = ""
    encoding: str = "utf-8"

    def obey(self, directives: Collection[str]) -> None:
        """Applies robots directives, from a meta tag or a header."""
        self.noindex |= "noindex" in directives or "none" in directives
        if "nofollow" in directives or "none" in directives:
            self.nofollow = True
            for link in self.links:
                link.nofollow = True


@dataclass(frozen=True)
class ContentOptions:
    """The settings content, content_selector, content_exclude and obey_nofollow."""

    keep_all: bool = False
    selector: str | None = None
    exclude: str | None = None
    obeys_noindex: bool = False


@dataclass
class Content:
    """A body's main content."""

    markdown: str = ""
    title: str | None = None
    author: str | None = None
    published_at: datetime | None = None
    noindex: bool = False
    # In order: an offset in the Markdown, and what follows the # in a link to the text from there on, or "".
    places: list[tuple[int, str]] = field(default_factory=list)


class PartlyReadError(ValueError):
    """An extractor raises it after the records that it could read. It is the page's flaw, and stops nothing else."""
