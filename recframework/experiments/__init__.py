"""Controlled experiments: running and reading them. `serving/arms.py` puts people in their arms."""
