"""What can be wrong with a bundle or one of its files."""


class BundleError(Exception):
    """The bundle as a whole cannot be used. The message names the cause and the remedy."""


class DocumentError(Exception):
    """One file cannot be read. `line` counts from the top of the file."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


class ChangedMeanwhile(Exception):
    """Someone saved a file between our reading and our writing it."""
