"""The only read path. It imports no plugin and no SciPy, and writes only who enters experiments."""
