"""Defaults that the command line and the Python API share."""

from datetime import timedelta

DEFAULT_MODEL = "gemini-flash-latest"
REFRESH_AFTER = timedelta(days=7)
