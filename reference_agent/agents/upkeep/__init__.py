"""The agent of `maintain`."""
