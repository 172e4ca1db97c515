"""The web console. No page reads more of a big crawl than of a small one."""
