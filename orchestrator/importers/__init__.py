"""Other tools' result files as cells of a run directory."""
