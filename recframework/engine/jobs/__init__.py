"""Runs and their tasks: starting, scheduling, and surviving faults."""
