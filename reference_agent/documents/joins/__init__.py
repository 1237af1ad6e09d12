"""Join documents, and the lines on joins in a table's."""
