"""From what was observed in a table to what a reader is told to do.

Agents follow advice, so it is held to more than an observation: see `docs/traps.md`.
"""
