"""The protocols of the web, as pure functions: URLs, HTTP, robots.txt and lists of seeds."""
