"""The agent that reads a page of documentation."""
