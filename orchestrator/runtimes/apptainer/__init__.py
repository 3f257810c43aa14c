"""Servers in Apptainer containers, for clusters without Docker."""
