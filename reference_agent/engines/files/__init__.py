"""A folder of files, queried with DuckDB."""
