"""What the formats with the keys of our own summary share."""
