"""Benchmark speculative decoding across engines, draft lengths and loads."""
