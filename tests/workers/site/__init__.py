"""A small shop that runs in real processes, with traps that hold a build at a chosen point."""
