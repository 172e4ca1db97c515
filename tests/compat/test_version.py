"""The version goes up, and the changelog covers each one."""

import re

from ampelopsis import __version__
from compat.releases import RELEASES
from harness import ROOT


def number(version):
    return tuple(map(int, version.split(".")))


def test_the_version_is_above_every_release():
    assert number(__version__) > max(map(number, RELEASES))


def test_the_changelog_has_a_section_for_each_version_newest_first():
    sections = re.findall(r"(?m)^## (\S+)\n\n[^#\s]", (ROOT / "CHANGELOG.md").read_text())
    assert sections == sorted([__version__, *RELEASES], key=number, reverse=True)
