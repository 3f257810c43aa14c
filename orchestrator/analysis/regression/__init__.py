"""Judges a run against earlier ones."""
