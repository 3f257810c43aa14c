"""Summary files, markdown and charts."""
