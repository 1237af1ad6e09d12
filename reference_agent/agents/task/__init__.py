"""The agent that answers a question with SQL, for `eval`."""
