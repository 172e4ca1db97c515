"""Importing WARC files into a crawl."""
