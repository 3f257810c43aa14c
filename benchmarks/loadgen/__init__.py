"""The parts of `load_generators.py`."""
