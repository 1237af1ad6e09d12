"""A bundle held for writing: drafts, ownership, state, indexes and the log."""
