"""The crawl as read-only tools for an agent, by the Model Context Protocol."""
