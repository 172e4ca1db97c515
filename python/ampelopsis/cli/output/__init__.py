"""What commands print: notes and results, tables, progress, and the summary of a crawl."""
