"""A document as HTML, and the way from there to a Document or a Content."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from html import escape
from importlib import metadata

from ampelopsis.readers.document import MAX_FIELD, Content, ContentOptions, Document
from ampelopsis.readers.documents.media_types import file_name
from ampelopsis.readers.html import reader as html
from ampelopsis.readers.html import tree

# Of HTML, so it counts some markup too.
MAX_CHARACTERS = 20_000_000
# What programs write where the author gave no title.
_NO_TITLE = re.compile(
    r"\(?(untitled( document)?|anonymous|unspecified|unknown|about:blank|(word )?document ?\d*)\)?"
    r"|powerpoint presentation|microsoft (word|excel|powerpoint) - .*"
    r"|\S+\.(docx?|xlsx?|pptx?|pdf|dvi|tex|indd|qxd|odt|rtf|html?)",
    re.IGNORECASE,
)


class UnreadableError(ValueError):
    """A document is encrypted, scanned or past a limit. The message says which."""


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Turns whatever a library makes of a bad file into a ValueError with a plain reason."""
    try:
        yield
    except UnreadableError as error:
        raise ValueError(f"the {kind} {error}") from None
    except OSError:
        raise  # The machine's fault, not the file's.
    except Exception as error:
        raise ValueError(f"the {kind} is damaged, or is no {kind}: {str(error)[:200]}") from None


def version(name: str, *packages: str) -> str:
    """A reader's VERSION: its own name and number, and those of all that it reads with."""
    return ", ".join([name, *(f"{package} {metadata.version(package)}" for package in packages), html.VERSION])


def link(text: str, target: str | None) -> str:
    return f'<a href="{escape(target)}">{escape(text)}</a>' if target else escape(text)


def table(rows: Iterable[Sequence[str]]) -> str:
    """A table of cells that are HTML already. Its first row is its head."""
    tagged = (("td" if number else "th", row) for number, row in enumerate(rows))
    lines = (f"<tr><{tag}>{f'</{tag}><{tag}>'.join(row)}</{tag}></tr>" for tag, row in tagged)
    return f"<table>{''.join(lines)}</table>"


@dataclass
class Conversion:
    """What a reader finds in a document."""

    title: str | None = None
    author: str | None = None
    description: str | None = None
    # The targets of links that have no place in the text.
    links: list[str] = field(default_factory=list)
    # What follows the # in a link to each part, or "", and the part's HTML.
    _parts: list[tuple[str, str]] = field(default_factory=list)
    _size: int = 0

    def add(self, markup: str, fragment: str = "") -> None:
        self._size += len(markup)
        check_size(self._size)
        self._parts.append((fragment, markup))

    def document(self, url: str, headers: Mapping[str, str], max_links: int) -> Document:
        markup = "".join([*(markup for _, markup in self._parts), *(link("", target) for target in self.links)])
        document = html.read(url, *_as_response(headers, markup), max_links)
        document.title, document.description = self._title(url, headers), _one_line(self.description)
        return document

    def content(self, url: str, headers: Mapping[str, str]) -> Content:
        """A document has no menus to leave out, and no markup of its own for a selector to match."""
        content = Content(title=self._title(url, headers), author=_one_line(self.author))
        pieces, offset = [], 0
        for fragment, markup in self._parts:
            part = html.content(url, *_as_response(headers, markup), ContentOptions(keep_all=True))
            if markdown := part.markdown.strip("\n"):
                content.places.append((offset, fragment))
                pieces.append(markdown)
                offset += len(markdown) + 2
        content.markdown = "\n\n".join(pieces)
        return content

    def _title(self, url: str, headers: Mapping[str, str]) -> str | None:
        own = _one_line(self.title)
        if own and not _NO_TITLE.fullmatch(own):
            return own
        return self._first_heading() or _one_line(file_name(url, headers))

    def _first_heading(self) -> str | None:
        root = tree.parse(self._parts[0][1][:20_000]).root if self._parts else None
        headings = root.iter_elements("h1") if root is not None else ()
        return next(filter(None, (_one_line(heading.text) for heading in headings)), None)


def check_size(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise UnreadableError(f"is too large: it has over {MAX_CHARACTERS:,} characters")


def _as_response(headers: Mapping[str, str], markup: str) -> tuple[dict[str, str], bytes]:
    body = f"<!doctype html><body>{markup}".encode(errors="replace")
    return {**headers, "content-type": "text/html; charset=utf-8"}, body


def _one_line(value: str | None) -> str | None:
    return " ".join((value or "").replace("\0", "").split())[:MAX_FIELD] or None
