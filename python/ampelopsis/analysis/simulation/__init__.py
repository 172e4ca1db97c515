"""Simulated crawls: the graph to crawl, the simulator, and the functions that run it."""
