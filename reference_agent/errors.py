"""The error that a user must act on."""


class UsageError(Exception):
    """The work cannot start. The message names the cause and the remedy; the exit status is 2."""


class SourceLost(UsageError):
    """The database has gone away. That says nothing of any one query, so the work stops; the status is 1."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = " ".join(cause.partition("\n")[0].split()).rstrip(".")

    def __str__(self) -> str:
        return f"The source can no longer be read: {self.cause}. Run again when it is back."
