"""Commands and progress display."""
