"""What an audit could not look at, in words."""

from collections.abc import Iterable
from typing import NamedTuple

from ampelopsis.db.audit import AuditedHost
from ampelopsis.text.figures import counted

# By the kinds that amp_list_gaps gives: what is counted, and what became of it.
_WORDS = {
    "queued": ("page", "still to be fetched"),
    "failed": ("page", "not read, because the request failed"),
    "refused": ("page", "not read, because the site refused or wants a login"),
    "sign_in": ("page", "not read, because the site redirects to a login"),
    "robots": ("page", "disallowed by robots.txt"),
    "page_limit": ("page", "past page_limit"),
    "too_deep": ("page", "past max_depth"),
    "off_scope": ("page", "outside the folders of the seeds"),
    "filtered": ("page", "left out by a filter on URLs"),
    "trap": ("page", "cut as an endless part of the site"),
    "nofollow": ("page", "behind nofollow links"),
    "unfollowed": ("page", "pointed at, but not followed by the crawl"),
    "unreadable": ("page", "not wholly read"),
    "shell": ("page", "empty without scripts"),
    "unasked": ("image or other file", "not requested"),
}
_PLURALS = {"image or other file": "images or other files"}


class Gap(NamedTuple):
    kind: str
    number: int
    example: str
    # Links that are on those pages are unknown, so nothing is called an orphan.
    hides_links: bool
    # A folder's scripts cannot be run.
    is_in_folder: bool = False

    def __str__(self) -> str:
        noun, fate = _WORDS.get(self.kind, ("page", f"skipped as {self.kind}"))
        fate += ", which render = auto runs" * (self.kind == "shell" and not self.is_in_folder)
        lead = ":" if self.number == 1 else ", such as"
        return f"{counted(self.number, noun, _PLURALS.get(noun, ''))} {fate}{lead} {self.example}"


def of_hosts(hosts: Iterable[AuditedHost], is_folder: bool) -> dict[str, Gap]:
    """The gaps of several hosts together, by kind, the greatest first."""
    found: dict[str, Gap] = {}
    for each in (gap for host in hosts for gap in host.gaps):
        gap = found.get(each["kind"], Gap(each["kind"], 0, each["example"], False, is_folder))
        found[gap.kind] = gap._replace(
            number=gap.number + each["count"], hides_links=gap.hides_links or each["hides_links"]
        )
    return dict(sorted(found.items(), key=lambda item: -item[1].number))
