"""Find what makes a valid query wrong. A table's profile suggests, and one query confirms."""
