"""Small, untidy sites, each with what a crawl of it must and must not do."""
