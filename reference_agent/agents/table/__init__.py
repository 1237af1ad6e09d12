"""The agent that explains a table or a dataset."""
