"""Gathers a page's links: each distinct target once, with the first text that the page gives it."""

from ampelopsis.model import Link
from ampelopsis.web.urls import folder_of, normalize

MAX_LINK_BYTES = 16_000_000
MAX_REMEMBERED_BYTES = 4_000_000
# Each reference costs the length of the base to resolve. This is 50,000 of them, on a base of 4,000 characters.
MAX_BASE_WORK = 200_000_000


class _Resolved:
    """How references resolved on earlier pages, by the folder or the origin on which that depends."""

    def __init__(self) -> None:
        self.places: dict[str, dict[str, str]] = {}
        self.bytes = 0

    def under(self, place: str) -> dict[str, str]:
        if self.bytes > MAX_REMEMBERED_BYTES:
            self.places, self.bytes = {}, 0
        if place not in self.places:
            self.bytes += len(place) + 200
        return self.places.setdefault(place, {})


_resolved = _Resolved()


class LinkCollector:
    def __init__(self, url: str, base: str, encoding: str, max_links: int) -> None:
        self._url, self._base, self._encoding, self._max_links = url, base, encoding, max_links
        self._relative = _resolved.under(folder_of(base))
        self._rooted = _resolved.under(base[: base.index("/", 8)])
        # Plain links are by their target alone.
        self.links: dict[str | tuple[str, str], Link] = {}
        self.too_many = False
        self._room = MAX_LINK_BYTES
        self._work = 0

    def add(self, reference: str, kind: str = "link", rel: str | None = None) -> Link | None:
        """Returns the link, for the caller to give it a text; or None if it leads to no http(s) URL."""
        if "#" in reference:
            reference = reference[: reference.index("#") + 1]
        target = self._relative.get(reference) or self._rooted.get(reference) or self._resolve(reference)
        if target is None:
            return None
        nofollow = rel is not None and "nofollow" in rel.lower().replace(",", " ").split()
        key = target if kind == "link" else (kind, target)
        if link := self.links.get(key):
            link.nofollow &= nofollow
        elif len(self.links) < self._max_links and len(target) <= self._room:
            self._room -= len(target)
            link = self.links[key] = Link(target, kind=kind, nofollow=nofollow)
        else:
            self.too_many = True
        return link

    def _resolve(self, reference: str) -> str | None:
        if reference == "#" and "#" not in self._base:  # From a route, it leads to the page itself.
            return None if self._base == self._url else self._base
        self._work += len(self._base)
        if self.too_many or self._work > MAX_BASE_WORK:
            self.too_many = True
            return None
        target = normalize(reference, self._base, self._encoding)
        if target is None or (target == self._url and reference.strip() == "#"):
            return None
        if _resolved.bytes > MAX_REMEMBERED_BYTES:
            return target
        # Other references may depend on more of the base than its folder, or on the encoding.
        if reference.isascii() and reference[:1] > " " and reference[0] != "?":
            if reference.startswith(("/", "https://", "http://")):
                self._rooted[reference] = target
            elif ":" not in reference:
                self._relative[reference] = target
            _resolved.bytes += len(reference) + len(target) + 150
        return target
