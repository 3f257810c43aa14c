"""A small server of known timing, for rehearsals and tests."""
