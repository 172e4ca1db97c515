"""Importing WARC, ARC and WACZ files into a crawl."""
