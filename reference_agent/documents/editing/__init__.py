"""Changing a document on a person's behalf."""
