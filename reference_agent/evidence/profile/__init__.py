"""The figures of one table."""
