"""Today's code against each release: what it stored still opens, and what was written for it still works."""
