"""The agent that answers a question."""
