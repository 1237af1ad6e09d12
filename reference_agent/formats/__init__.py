"""Files as people save them, read into text and rows. Nothing here knows a database or a bundle."""


class UnreadableFile(Exception):
    """The message names the cause and the remedy, and never quotes a value."""
