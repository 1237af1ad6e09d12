"""The error that a user must act on."""


class UsageError(Exception):
    """The work cannot start. The message names the cause and the remedy; the exit status is 2."""
