"""A small shop for tests. The `shop` and `register` fixtures register its models, test by test."""
