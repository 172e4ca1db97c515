"""Text as people type and read it: files, times and figures."""
