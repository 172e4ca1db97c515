"""The web console. Every page reads a bounded number of rows, however big the crawl is."""
