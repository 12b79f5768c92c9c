"""The shop as arrays: read from the database, given features, and kept as a snapshot."""
