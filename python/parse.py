#!/usr/bin/env python3
"""The same as `ampelopsis parse`."""

from ampelopsis.cli.scripts import run

run("parse", __file__)
