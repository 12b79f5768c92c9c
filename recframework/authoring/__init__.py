"""Tools for plugin authors: a new package, and a command line that needs no site."""
