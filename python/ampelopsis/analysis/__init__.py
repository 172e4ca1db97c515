"""Reading a crawl: why a URL ended as it did, and whether the store is sound."""
