"""Definitions in documents."""
