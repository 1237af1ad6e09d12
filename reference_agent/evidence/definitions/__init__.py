"""Testing definitions on the engine."""
