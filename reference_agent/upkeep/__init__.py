"""What in a bundle needs tending, and what needs a person."""
