"""What follows the last launch."""
