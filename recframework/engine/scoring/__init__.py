"""Strategies at work on a snapshot: questions in, ranked lists with reasons out."""
