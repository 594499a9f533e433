"""Scores of nodes and samples that attacks, defenses and metrics share."""
