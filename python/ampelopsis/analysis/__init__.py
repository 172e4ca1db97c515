"""Reading a crawl: its pages and their history, why a URL ended as it did, search, rank and simulation."""
