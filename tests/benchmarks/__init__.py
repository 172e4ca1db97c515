"""Speed and size, as ratios to peers in the same run. See doc/performance.md."""
