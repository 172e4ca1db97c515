"""The methods of `Crawl`, by subject."""
