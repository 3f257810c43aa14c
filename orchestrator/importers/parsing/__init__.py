"""Text, numbers and JSON from a file, whichever tool wrote it."""
