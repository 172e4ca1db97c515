#!/usr/bin/env python3
"""The same as `ampelopsis drive`."""

from ampelopsis.cli.scripts import run

run("drive", __file__)
