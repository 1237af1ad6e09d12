"""A bundle as one HTML file."""
