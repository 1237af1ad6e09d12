"""What `push` needs of an engine. Nothing else opens a source for writing."""

from collections.abc import Callable, Mapping
from typing import Protocol

from reference_agent.catalog import TABLE, Table
from reference_agent.engines.protocol import QueryError, Touch

ATTEMPTS = 4  # at a table that others keep changing

Texts = Mapping[str, str]  # descriptions by column, or TABLE; empty where there is none
Decide = Callable[[Texts], Texts]  # from the descriptions that stand, those to set


class DescriptionWriter(Protocol):
    def describe(self, table: Table, decide: Decide) -> Touch | None:
        """Set all that `decide` gives, or nothing and raise `QueryError`.

        If someone changes the descriptions meanwhile, they are read and decided on again.
        """

    def close(self) -> None: ...


def texts_of(table: Table) -> dict[str, str]:
    return {TABLE: table.description} | {column.name: column.description for column in table.columns}


def kept_changing() -> QueryError:
    return QueryError(f"Someone else changed the table during each of {ATTEMPTS} attempts. Try again.")
