"""The stages of a crawl, and the processes that run them."""
