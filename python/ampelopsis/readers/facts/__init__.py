"""What an audit needs to know of a page, beyond its title and text. `page.read` works it out."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal[
    "link", "frame", "stylesheet", "asset", "form", "canonical", "alternate", "malformed", "no_alt", "bad_jsonld"
]


class PageReference(NamedTuple):
    """Something on a page that points elsewhere, or that is wrong in itself. The view page_references explains it."""

    kind: Kind
    target: str
    # Where it stands, such as: link “Prices”.
    place: str
    fragment: str = ""
    value: str = ""
    flaw: str = ""


@dataclass
class Facts:
    # What a fragment may name.
    ids: set[str] = field(default_factory=set)
    h1_count: int = 0
    # It has a heading of the first level by its role, or it is a frameset, which can have none.
    needs_no_h1: bool = False
    is_shell: bool = False
    # All that it does is to send its reader on.
    is_stub: bool = False
    # The words in which it says that there is no such page.
    not_found: str | None = None
    # Its policy makes browsers ask for http addresses over https.
    upgrades_requests: bool = False
    references: list[PageReference] = field(default_factory=list)
