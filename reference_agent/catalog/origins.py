"""Who says a thing: a claim, a join, a trap or a description."""

from enum import StrEnum


class Origin(StrEnum):
    """Where several give one join, the first in this order is named. The values are stored in bundles."""

    # The stored value, its rank, how a sentence names it, and the `basis` that a document gives its joins.
    PERSON = "person", 0, "a person", "person"
    SOURCE = "source", 1, "the source", "declared"  # the database's own descriptions and keys
    DBT = "dbt", 1, "dbt", "dbt"
    SQL = "sql", 3, "the team's SQL", "sql"  # a join in a dbt model or a view
    LINEAGE = "lineage", 3, "lineage", "lineage"  # a join that follows from where its columns come from
    DATA = "data", 3, "the data", "inferred"  # what code has found by measuring
    DICTIONARY = "dictionary", 2, "the dictionary", ""
    PAGE = "page", 2, "the documentation", "documented"
    HISTORY = "history", 3, "query history", "history"
    MODEL = "model", 4, "the model", "proposed"

    rank: int  # on meaning, the lower wins; on what data can show, the data beats them all
    speaker: str
    basis: str

    def __new__(cls, value: str, rank: int = 0, speaker: str = "", basis: str = "") -> "Origin":
        origin = str.__new__(cls, value)
        origin._value_, origin.rank, origin.speaker, origin.basis = value, rank, speaker, basis
        return origin

    @property
    def names_only_columns(self) -> bool:
        """Whether its joins get their condition from measuring, such as a cast or a trim."""
        return self in (Origin.SOURCE, Origin.SQL, Origin.LINEAGE)

    @property
    def is_documentation(self) -> bool:
        """Whether people wrote it down, so that a person must settle a disagreement with it."""
        return self.rank < Origin.HISTORY.rank
