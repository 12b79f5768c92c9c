"""History replayed: hybrids learn from it, and backtests measure on it."""
