"""Changing a crawl from outside its workers: its rules, its queue and its store."""
