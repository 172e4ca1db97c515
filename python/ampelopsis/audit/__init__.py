"""A site's audit: its checks, and the report of what they find."""
