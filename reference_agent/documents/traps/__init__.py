"""A table's traps in its document."""
