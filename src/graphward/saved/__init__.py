"""Saved models and triggers, and their use on new data. Nothing named in a file is imported."""
