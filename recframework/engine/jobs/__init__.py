"""Runs and their tasks: starting, scheduling, surviving faults, and publishing."""
