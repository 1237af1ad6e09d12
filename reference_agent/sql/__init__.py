"""Parsing, name resolution, and the rules that queries are checked by."""
