"""HTTP through libcurl."""
