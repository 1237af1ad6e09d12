"""The agent that sums up a folder."""
