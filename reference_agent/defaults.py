"""Defaults that the command line and the Python API share."""

from datetime import timedelta

BYTES_A_TOKEN = 3.5  # names and SQL take more tokens than prose, which has about 4
CONTEXT_TOKENS = 4000
DEFAULT_MODEL = "gemini-flash-latest"
QUERY_ROWS = 100
REFRESH_AFTER = timedelta(days=7)
