"""Ideas that builds and serving share. Imports neither Django nor SciPy."""
