"""What a business term means in SQL: a metric, a formula over metrics, or a segment."""

import re
from dataclasses import dataclass

from reference_agent.catalog.origins import Origin


@dataclass(frozen=True)
class Definition:
    """SQL is in the catalog's dialect.

    A bare column is the table's own, or else its nearest parent's. A parent's column may have the way to it
    in front, each step as a table or as the column that joins: `customers.country`, `ship_to_id.city`.
    """

    name: str
    table: str = ""  # of a metric or a segment
    measure: str = ""  # an expression over aggregates, such as `SUM(total)`
    filter: str = ""  # the rows that count; a formula's holds for each of its metrics
    time: str = ""  # the column that dates a metric's rows
    formula: str = ""  # over the names of metrics; `FILTERED(name, condition)` narrows one of them
    origin: Origin = Origin.PERSON
    unreviewed: bool = False  # an agent gave it, and no person has accepted it yet
    concept: str = ""  # the id of the document that it was read from
    problem: str = ""  # why that document's key cannot be read

    @property
    def is_segment(self) -> bool:
        return not (self.measure or self.formula)

    @property
    def text(self) -> str:
        """All that may name a table or another definition."""
        return " ".join((self.table, self.measure, self.filter, self.time, self.formula))

    @property
    def sql_parts(self) -> list[str]:
        return list(filter(None, (self.measure, self.filter, self.time, self.formula)))

    @property
    def binds(self) -> bool:
        """Whether `check` holds queries to it."""
        return self.origin.is_documentation and not self.unreviewed


def definition_name(text: str) -> str:
    """The same for `Net revenue`, `net-revenue` and `net_revenue`."""
    return re.sub(r"[-\s_]+", "_", text.strip()).casefold()
