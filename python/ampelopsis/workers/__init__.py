"""The processes of a crawl: their shared run loop and supervisor, and a folder for each stage."""
