"""The manual's recipes on the real packages. `make test-recipes` gives each its own process."""
