"""Reading a bundle, ours or another tool's."""
