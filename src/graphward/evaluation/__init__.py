"""Metrics, controls and intervals. The only package that knows what was really poisoned."""
