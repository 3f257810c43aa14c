"""Passes that other tools measured: their figures, and an audit of them."""
