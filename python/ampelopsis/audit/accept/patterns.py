"""URLs as an accept file spells them, and patterns of those, in which only * is special."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from urllib.parse import quote

ANY = "*"
_ORIGIN = re.compile(r"(?i)https?://([^/?#]+)")
_UNSAFE = re.compile(r"[^!-~]+|^#")
_ESCAPE = re.compile("%[0-9a-fA-F]{2}")


def spell_pattern(text: str) -> str:
    """One word of ASCII, the same for each way to type it: /café and /caf%c3%a9 are /caf%C3%A9."""
    if origin := _ORIGIN.match(text):
        text = origin[0].lower() + (text[origin.end() :] or "/" * (ANY not in text))
    text = _UNSAFE.sub(lambda found: quote(found[0], errors="backslashreplace"), text)
    return _ESCAPE.sub(lambda found: found[0].upper(), text)


def spellings(url: str, own_hosts: Collection[str]) -> tuple[str, ...]:
    """A URL in full, and then, if it is on one of these hosts, as a path."""
    full = spell_pattern(url.replace(ANY, "%2A"))
    origin = _ORIGIN.match(full)
    return (full, full[origin.end() :]) if origin and origin[1] in own_hosts else (full,)


def _fits(pieces: list[str], text: str) -> bool:
    start, end = len(pieces[0]), len(text) - len(pieces[-1])
    if start > end or not (text.startswith(pieces[0]) and text.endswith(pieces[-1])):
        return False
    for piece in pieces[1:-1]:
        if (start := text.find(piece, start, end)) < 0:
            return False
        start += len(piece)
    return True


class PatternIndex:
    """Finds the patterns that fit a text without trying each: a pattern is filed under its rarest piece."""

    def __init__(self, patterns: Iterable[str]) -> None:
        distinct = set(patterns)
        self._exact = {each for each in distinct if ANY not in each}
        split = [each.split(ANY) for each in distinct - self._exact]
        uses = Counter(piece for pieces in split for piece in pieces)
        self._by_piece: dict[str, list[list[str]]] = defaultdict(list)
        self._heads: set[int] = set()
        self._tails: set[int] = set()
        self._middles: set[int] = set()
        for pieces in split:
            rarest = min(filter(None, pieces), key=uses.__getitem__, default="")
            self._by_piece[rarest].append(pieces)
            lengths = self._heads if rarest == pieces[0] else self._tails if rarest == pieces[-1] else self._middles
            lengths.add(len(rarest))

    def matching(self, text: str) -> Iterator[str]:
        if text in self._exact:
            yield text
        parts = {text[:length] for length in self._heads} | {text[-length:] for length in self._tails}
        parts.update(text[at : at + length] for length in self._middles for at in range(len(text) - length + 1))
        for part in parts:
            yield from (ANY.join(pieces) for pieces in self._by_piece.get(part, ()) if _fits(pieces, text))
