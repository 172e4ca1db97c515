#!/usr/bin/env python3
"""The same as `ampelopsis index`."""

from ampelopsis.cli.scripts import run

run("index", __file__)
