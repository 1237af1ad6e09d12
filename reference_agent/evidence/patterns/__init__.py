"""Find what a writer would otherwise have to guess. Its checks share the query that confirms traps."""
