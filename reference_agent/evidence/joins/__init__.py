"""Joins: which ones the data bears out, and how well."""
