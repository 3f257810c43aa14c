"""What is settled before the first launch."""
