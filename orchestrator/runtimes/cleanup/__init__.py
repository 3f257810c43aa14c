"""Leaves no server behind, however a run ends."""
