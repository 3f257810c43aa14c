"""Prompts in, timed request records out."""
