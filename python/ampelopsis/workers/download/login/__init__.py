"""Keeping a host's session: noticing that it has ended, and signing in."""
