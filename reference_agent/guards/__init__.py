"""Checks on what a model or a client hands in: functions from a piece to its problems."""
