"""A real engine and a small model for any CPU."""
