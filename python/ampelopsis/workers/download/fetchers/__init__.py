"""The ways to fetch a page."""
