"""What differs between inference engines."""
