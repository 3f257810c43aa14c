"""Pure functions from stored records to figures."""
