"""From a matrix to services, cells and exact commands."""
