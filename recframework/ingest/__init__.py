"""How items and history get in: sync, tracking, files and erasure."""
