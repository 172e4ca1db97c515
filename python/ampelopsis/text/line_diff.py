"""A unified diff of two lists of lines, in time that grows with their length.

difflib's own matcher takes quadratic time on a long page, and reports a line that stands among many equal ones together
with all of those. So the matches come from Myers's algorithm, and where that is too dear, from the unique lines.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import Match, SequenceMatcher

CONTEXT = 2
# A search for the shortest edit may take this many steps for each line.
STEPS_PER_LINE = 50


def hunks(old: list[str], new: list[str]) -> Iterator[str]:
    """The lines of a unified diff, without the two that name the files."""
    for group in _Matcher(old, new).get_grouped_opcodes(CONTEXT):
        yield f"@@ -{_span(group[0][1], group[-1][2])} +{_span(group[0][3], group[-1][4])} @@"
        for tag, old_start, old_end, new_start, new_end in group:
            yield from (("-", " ")[tag == "equal"] + line for line in old[old_start:old_end])
            yield from ("+" + line for line in new[new_start:new_end] if tag != "equal")


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


class _Matcher(SequenceMatcher[str]):
    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        for i, j in _matches(self._old, self._new):
            if blocks and (i, j) == (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size):
                blocks[-1] = blocks[-1]._replace(size=blocks[-1].size + 1)
            else:
                blocks.append(Match(i, j, 1))
        return [*blocks, Match(len(self._old), len(self._new), 0)]


def _matches(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The places of the lines that stay, in order."""
    # A line that only one side has cannot stay, and would only lengthen the search.
    shared = set(old) & set(new)
    old_places, new_places = ([n for n, line in enumerate(side) if line in shared] for side in (old, new))
    old, new = [old[n] for n in old_places], [new[n] for n in new_places]
    if (found := _shortest_edit(old, new)) is None:
        found, i, j = [], 0, 0
        for next_i, next_j in [*_unique_matches(old, new), (len(old), len(new))]:
            found += [(i + a, j + b) for a, b in _shortest_edit(old[i:next_i], new[j:next_j]) or ()]
            found.append((next_i, next_j))
            i, j = next_i + 1, next_j + 1
        found.pop()
    return [(old_places[i], new_places[j]) for i, j in found]


def _shortest_edit(old: list[str], new: list[str]) -> list[tuple[int, int]] | None:
    """The places of a longest common subsequence, or None if the two differ in too many."""
    if not (old and new):
        return []
    steps = STEPS_PER_LINE * (len(old) + len(new))
    # For each number of edits, and each diagonal i - j: the furthest i, the i before its run of equal lines, and the
    # diagonal that led there.
    rounds: list[dict[int, tuple[int, int, int]]] = [{1: (0, 0, 0)}]
    while steps > 0:
        before, edits = rounds[-1], len(rounds) - 1
        rounds.append({})
        for k in range(-edits, edits + 1, 2):
            came = k + 1 if k == -edits or (k != edits and before[k - 1][0] < before[k + 1][0]) else k - 1
            i = start = before[came][0] + (came < k)
            while i < len(old) and i - k < len(new) and old[i] == new[i - k]:
                i += 1
            rounds[-1][k] = i, start, came
            steps -= 1 + i - start
            if i >= len(old) and i - k >= len(new):
                return _trace_back(rounds[1:], k)
    return None


def _trace_back(rounds: list[dict[int, tuple[int, int, int]]], k: int) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    for reached in reversed(rounds):
        end, start, came = reached[k]
        found += ((i, i - k) for i in reversed(range(start, end)))
        k = came
    return found[::-1]


def _unique_matches(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The places of the most lines that each side has once, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    place_in_new = {line: j for j, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    # The least j at which a rising sequence of each length ends; and for each j, its i and the j before it.
    ends: list[int] = []
    links: dict[int, tuple[int, int | None]] = {}
    for i, line in enumerate(old):
        if (j := place_in_new.get(line)) is not None:
            length = bisect_left(ends, j)
            links[j] = i, ends[length - 1] if length else None
            ends[length : length + 1] = [j]
    found, j = [], ends[-1] if ends else None
    while j is not None:
        found.append((links[j][0], j))
        j = links[j][1]
    return found[::-1]
