"""Which values must not be seen."""
