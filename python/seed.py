#!/usr/bin/env python3
"""The same as `ampelopsis seed`."""

from ampelopsis.cli.scripts import run

run("seed", __file__)
