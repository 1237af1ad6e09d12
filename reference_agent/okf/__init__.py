"""The Open Knowledge Format alone. Imports nothing else of ours."""
