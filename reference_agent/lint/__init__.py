"""A bundle's conformance, health and status."""
