"""Writes items and history from the site and from trackers, and erases them."""
