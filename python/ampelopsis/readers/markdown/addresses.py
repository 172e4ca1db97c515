"""Where a page's links and images lead."""

import re
from functools import lru_cache
from urllib.parse import quote

from ampelopsis.web.urls import folder_of, normalize

# In characters, for all the addresses of a page. A long base is repeated in each, so they can far outgrow the page.
MAX_TOTAL = 50_000_000
_NEEDS_QUOTING = re.compile(r"[^\w%/:?#\[\]@!$&'*+,;=.~-]", re.ASCII)
_ENTITY = re.compile(r"&(?=#?\w+;)")
# It depends on no more of the base than its folder, so other pages there can share the answer.
_PATH = re.compile(r"[\w./-]{1,200}", re.ASCII)
_in_folder = lru_cache(4096)(normalize)


def _written(url: str) -> str:
    if _NEEDS_QUOTING.search(url):
        url = quote(url, safe="%/:?#[]@!$&'*+,;=")
    return _ENTITY.sub(r"\\&", url) if ";" in url else url


class Addresses:
    def __init__(self, base: str, encoding: str) -> None:
        self._base, self._encoding = base, encoding
        self._folder = folder_of(base) if len(base) < 500 and base.startswith("http") else None
        self._known: dict[str, str] = {}
        self._room = MAX_TOTAL

    def of(self, reference: str | None) -> str:
        """Absolute, with no password, and fit to stand in Markdown. Empty if its scheme could run code."""
        if not reference:
            return ""
        target, _, fragment = reference.partition("#")
        if (url := self._known.get(target)) is None:
            url = self._known[target] = _written(self._resolve(target) or "")
        self._room -= len(url)
        if self._room < 0:
            raise ValueError(f"its links have over {MAX_TOTAL:,} characters")
        return f"{url}#{_written(fragment.strip())}" if url and fragment else url

    def _resolve(self, target: str) -> str | None:
        if self._folder and _PATH.fullmatch(target):
            return _in_folder(target, self._folder)
        if target.lstrip()[:7].lower().startswith(("mailto:", "tel:")):
            return target.strip()
        return normalize(target, self._base, self._encoding)
