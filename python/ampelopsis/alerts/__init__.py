"""Alerts: the user's queries, whose new rows are sent as messages."""
