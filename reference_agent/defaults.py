"""Defaults that the command line and the Python API share."""

from datetime import timedelta

CONTEXT_TOKENS = 4000
DEFAULT_MODEL = "gemini-flash-latest"
REFRESH_AFTER = timedelta(days=7)
