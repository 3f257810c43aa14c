"""Measuring a server that is up."""
