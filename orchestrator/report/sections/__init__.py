"""The sections of a report, each a list of document blocks."""
