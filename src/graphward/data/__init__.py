"""Graphs, edits to them, and where they come from."""
