"""Grids of experiments: their cells, the store of results, and the workers that fill it."""
