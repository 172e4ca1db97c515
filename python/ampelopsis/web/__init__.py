"""The formats of the web, as pure functions: URLs, HTTP, HTML, robots.txt and sitemaps."""
