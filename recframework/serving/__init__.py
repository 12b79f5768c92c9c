"""The only read path. Imports no plugin and no SciPy, and writes nothing."""
