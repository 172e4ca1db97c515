#!/usr/bin/env python3
"""The same as `ampelopsis parse`."""

from ampelopsis.scripts import run

run("parse", __file__)
