#!/usr/bin/env python3
"""The same as `ampelopsis download`."""

from ampelopsis.cli.scripts import run

run("download", __file__)
