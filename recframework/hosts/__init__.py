"""How a site describes its own models to us, and who and what its objects are."""
