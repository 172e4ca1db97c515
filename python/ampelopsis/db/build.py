"""What this build of Ampelopsis installs in a schema, and how it ranks among other builds."""

import re
from hashlib import sha256
from typing import NamedTuple

from ampelopsis.db import files

# The views of format 1. Every crawl has them under these names, so routines and queries may read them.
# A later view may have lost its name to a user's table, so they read its twin, whose name starts with amp_.
CORE_VIEWS = ["urls", "pages", "links", "broken_links", "fetches", "hosts"]
CORE_VIEWS += ["items", "item_history", "changes", "parameters", "inbox", "duplicates", "workers"]


class Version(NamedTuple):
    """A row of amp_version. `migration` orders the tables of two builds, and `revision` their routines."""

    migration: int
    revision: int
    digest: str

    def is_ahead_of(self, other: "Version") -> bool:
        return self.migration > other.migration or self.revision > other.revision


class Build(NamedTuple):
    migrations: list[str]
    routines: list[str]
    # The text of sql/revision.txt.
    stamp: str

    @property
    def digest(self) -> str:
        return sha256("".join(self.routines).encode()).hexdigest()

    @property
    def revision(self) -> int:
        """That of the stamp. If the routines were edited or merged since, it is the next one."""
        stamps = re.findall(r"^(\d+) (\w+)$", self.stamp, re.MULTILINE)
        is_fresh = [digest for _, digest in stamps] == [self.digest]
        return max(int(number) for number, _ in stamps) + (not is_fresh)

    @property
    def views(self) -> list[str]:
        """The names of all views, private ones too."""
        return re.findall(r"^create (?:or replace )?view (\w+)", "\n".join(self.routines), re.MULTILINE)

    @property
    def public_views(self) -> list[str]:
        return [name for name in self.views if not name.startswith("amp_")]

    def version(self, schema: str) -> Version:
        """Routines name their schema, so its name is in the digest: they are installed again if it is renamed."""
        return Version(len(self.migrations), self.revision, sha256((schema + self.digest).encode()).hexdigest())


def current() -> Build:
    stamp = (files.SQL / "revision.txt").read_text("utf-8")
    return Build(files.scripts("migrations"), files.scripts("routines"), stamp)
