"""Which tables a run covers, and under which ids."""
