"""From YAML to a validated matrix."""
