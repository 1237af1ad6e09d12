"""The steps that decide what is private, and take it out of the bundle."""
