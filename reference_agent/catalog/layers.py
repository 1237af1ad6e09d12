"""How far a table is from the raw data, and so how fit it is to be read."""

from enum import StrEnum


class Layer(StrEnum):
    """From raw to finished. The values are stored in bundles."""

    SOURCE = "source"
    STAGING = "staging"
    INTERMEDIATE = "intermediate"
    MART = "mart"

    @property
    def rank(self) -> int:
        """Of two tables that could answer a question, read the higher."""
        return list(Layer).index(self)
