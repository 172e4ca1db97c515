"""How the extractors and the user's parser have fared."""

from dataclasses import dataclass, field
from typing import Any

from ampelopsis.config.settings import Settings
from ampelopsis.db import pages
from ampelopsis.db.session import Session
from ampelopsis.model import Link


@dataclass
class Extraction:
    # Records on current pages, by extractor.
    records: dict[str, int] = field(default_factory=dict)
    # A sentence for each extractor, or field, that matches nowhere.
    misses: list[str] = field(default_factory=list)


@dataclass
class Trial:
    """What a stored page would give."""

    url: str
    title: str | None
    links: list[Link]
    # Each record's extractor, and its data.
    items: list[tuple[str, Any]]
    error: str | None


def survey(session: Session, settings: Settings) -> Extraction:
    """Counts each extractor's records, and finds the extractors and fields that match on no page."""
    from ampelopsis.readers.extractors import Extractor

    sections = settings.extract or {}
    rows = pages.extractor_counts(session, list(sections))
    found = Extraction({row.extractor: row.records for row in rows})
    filled = {row.extractor: row.filled_fields for row in rows}
    for name, section in sorted(sections.items()):
        if name not in filled:
            found.misses.append(f"[extract:{name}] matches on no page.")
        elif empty := [each for each in Extractor(name, section).fields if each not in filled[name]]:
            found.misses.append(f"[extract:{name}]: no page has a match for {', '.join(empty)}.")
    return found
