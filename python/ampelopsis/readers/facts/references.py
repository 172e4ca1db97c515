"""Gathers a page's references: each distinct one once, with the first place in which it stands."""

import re
from urllib.parse import unquote

from ada_url import join_url
from turbohtml import Element

from ampelopsis.readers.facts import Kind, PageReference, typos
from ampelopsis.web.urls import normalize, without_password

MAX_REFERENCES = 100_000
MAX_CHARACTERS = 16_000_000
MAX_PLACE = 80

# An app's route or state, which its scripts read: #/cart, #!cart, #tab=2.
_FOR_SCRIPTS = re.compile(r"[/!?]|.*=")
_PLAIN_FRAGMENT = re.compile(r"[\w.:-]*", re.ASCII)
# A link with one of these is a button, and its href is never followed.
_CONTROLS = (
    "onclick",
    "aria-controls",
    "aria-expanded",
    "aria-haspopup",
    "data-toggle",
    "data-bs-toggle",
    "data-slide",
)
_CLIENT_TEMPLATE = "[ng-app],[data-ng-app],[v-cloak]"


def quoted(text: str) -> str:
    """On one line, cut short, and in quotation marks."""
    line = " ".join(text.split(None, MAX_PLACE))
    return f"“{line[: MAX_PLACE - 1]}…”" if len(line) > MAX_PLACE else f"“{line}”"


class References:
    def __init__(self, url: str, encoding: str) -> None:
        self.base = self._url = url
        self._encoding = encoding
        self._found: dict[tuple[str, ...], PageReference] = {}
        self._seen_links: set[str] = set()
        self._resolved: dict[tuple[str, str], str | None] = {}
        self._characters = 0

    def all(self) -> list[PageReference]:
        return list(self._found.values())

    def add(self, kind: Kind, href: str, place: str, value: str = "", flaw: str = "") -> str | None:
        """Returns the URL that it leads to, if any. One with a blank in braces is for a script to fill in."""
        href = href.strip()
        if not href or href[0] == "#" or "{" in href:
            return None
        if target := self._resolve(href):
            self._keep(PageReference(kind, target, place, value=value, flaw=flaw))
        # Such as //:0 are written on purpose, to load nothing.
        elif not href.startswith("//") and (typo := typos.flaw_of(href, self.base, is_web_address=False)):
            self._add_typo(href, None, place, typo)
        return target

    def add_image_without_alt(self, href: str, place: str) -> None:
        self.add_flaw("no_alt", (href.strip() and self._resolve(href)) or "", place, "it has no alt attribute")

    def add_flaw(self, kind: Kind, target: str, place: str, flaw: str) -> None:
        self._keep(PageReference(kind, target, place, flaw=flaw))

    def add_link(self, written: str, anchor: Element) -> None:
        if written in self._seen_links:
            return
        self._seen_links.add(written)
        href = written.strip()
        target = self._resolve(href)
        if flaw := typos.flaw_of(href, self.base, is_web_address=target is not None):
            if "{{" not in href or not anchor.closest(_CLIENT_TEMPLATE):
                self._add_typo(href, target, _place_of(anchor), flaw)
        elif target:
            fragment = href.partition("#")[2]
            if not _PLAIN_FRAGMENT.fullmatch(fragment):
                fragment = join_url("http://host/", "#" + fragment).partition("#")[2]
            if is_control := target == self._url and _is_control(anchor):
                self._seen_links.discard(written)  # A plain link with the same href still needs its target.
            self._keep(
                PageReference("link", target, _place_of(anchor), fragment, "" if is_control else _id_in(fragment))
            )

    def _add_typo(self, href: str, target: str | None, place: str, flaw: str) -> None:
        written = without_password(href[:2000])
        self.add_flaw("malformed", target or written, place, f"{quoted(written)} {flaw}")

    def _resolve(self, href: str) -> str | None:
        address, mark, _ = href.partition("#")
        if (key := (self.base, address)) not in self._resolved:
            self._spend(len(self.base))
            self._resolved[key] = normalize(address + mark, self.base, self._encoding)
        return self._resolved[key]

    def _keep(self, reference: PageReference) -> None:
        self._spend(len(reference.target) + len(reference.fragment))
        self._found.setdefault((reference.kind, reference.target, reference.fragment, reference.value), reference)

    def _spend(self, characters: int) -> None:
        self._characters += characters
        if self._characters > MAX_CHARACTERS or len(self._found) > MAX_REFERENCES:
            raise ValueError(f"it has over {MAX_REFERENCES:,} references, or {MAX_CHARACTERS:,} characters of them")


def _id_in(fragment: str) -> str:
    """The id that a browser scrolls to, or "" if the fragment needs none."""
    name = fragment.partition(":~:")[0]
    return "" if _FOR_SCRIPTS.match(name) or (name := unquote(name)).lower() == "top" else name


def _is_control(anchor: Element) -> bool:
    return anchor.attr("role") in ("button", "tab") or any(name in _CONTROLS for name in anchor.attrs)


def _place_of(anchor: Element) -> str:
    text = anchor.text.strip() or anchor.attr("aria-label") or anchor.attr("alt") or anchor.attr("title")
    text = text or next(filter(None, (image.attr("alt") for image in anchor.iter_elements("img"))), None)
    return f"link {quoted(text)}" if text else f"<{anchor.tag}> with no text"
