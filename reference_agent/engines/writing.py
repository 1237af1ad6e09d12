"""What `push` needs of an engine. Nothing else opens a source for writing."""

from collections.abc import Callable, Mapping
from typing import Protocol

from reference_agent.catalog import TABLE, Table
from reference_agent.engines.protocol import Touch

Texts = Mapping[str, str]  # descriptions by column, or TABLE; empty where there is none
Decide = Callable[[Texts], Texts]  # from the descriptions that stand, those to set


class DescriptionsChanged(Exception):
    """Someone changed the descriptions after they were read, so they must be decided on again."""


class DescriptionWriter(Protocol):
    def describe(self, table: Table, decide: Decide) -> Touch | None:
        """Set all that `decide` gives, or nothing and raise `QueryError` or `DescriptionsChanged`."""

    def close(self) -> None: ...


def texts_of(table: Table) -> dict[str, str]:
    return {TABLE: table.description} | {column.name: column.description for column in table.columns}
