#!/usr/bin/env python3
"""The same as `ampelopsis download`."""

from ampelopsis.scripts import run

run("download", __file__)
