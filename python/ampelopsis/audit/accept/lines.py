"""A line of an accept file: PROBLEM PAGE [TARGET] [# remark]."""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import NamedTuple

from ampelopsis.audit.accept.patterns import ANY, spell_pattern, spellings
from ampelopsis.audit.checks import Check
from ampelopsis.model import Finding

_REMARK = re.compile(r"(?:^|\s)#")


class AcceptLine(NamedTuple):
    number: int
    # As it was typed, less its remark.
    text: str
    remark: str
    problem: str
    page: str
    # None accepts any target, as * does.
    target: str | None

    @property
    def is_pattern(self) -> bool:
        return ANY in self.text


def parse(number: int, line: str, checks: Mapping[str, Check]) -> AcceptLine | None:
    """None for a blank line or a remark. `checks` are by their names in lower case. Raises ValueError."""
    text, remark = [*_REMARK.split(line, 1), ""][:2]
    if not (words := text.split()):
        return None
    name = words[0].lower()
    if name != ANY and name not in checks:
        close = get_close_matches(name, checks, 1)
        advice = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(checks)}; or * for any."
        raise ValueError(f"there is no problem {words[0][:80]!r}. {advice}")
    if len(words) == 1:
        raise ValueError(f"the page is missing. For every page, write: {words[0]} *")
    if len(words) > 3:
        raise ValueError("a line is PROBLEM PAGE [TARGET]. Put # before a remark, and write a space in a URL as %20.")
    page, target = spell_pattern(words[1]), spell_pattern(words[2]) if words[2:] else None
    if (name == ANY or checks[name].is_built_in) and not page.startswith(("/", ANY, "http://", "https://")):
        raise ValueError(f"{words[1][:80]!r} is no page. Begin it with /, * or https://.")
    if name == "broken_fragment" and target is None and remark[:1].strip():
        fragment = remark.split()[0]
        raise ValueError(f"for the fragment, write *#{fragment}. For a remark, put a space after the #.")
    return AcceptLine(number, text.strip(), remark.strip(), name if name == ANY else checks[name].name, page, target)


def line_for(finding: Finding, hosts: Collection[str]) -> str:
    """The line that accepts just this finding. Of several sites, a path would not say which is meant."""
    urls = filter(None, (finding.url, finding.target_url))
    return "  ".join([finding.problem, *(spellings(url, hosts if len(hosts) == 1 else ())[-1] for url in urls)])
