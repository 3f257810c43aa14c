"""One file a format, each with a `read(document)` that finds nothing in a file of another kind."""
