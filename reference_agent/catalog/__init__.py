"""The neutral model: what a source declares, and what was measured of it. Imports nothing else of ours."""

from reference_agent.catalog.measurements import (
    Basis,
    Cardinality,
    ColumnProfile,
    Join,
    Measurement,
    Profile,
    TimeSpan,
)
from reference_agent.catalog.metadata import (
    Column,
    Dataset,
    ForeignKey,
    Kind,
    Partitioning,
    Table,
    TableKind,
)

__all__ = [
    "Basis",
    "Cardinality",
    "Column",
    "ColumnProfile",
    "Dataset",
    "ForeignKey",
    "Join",
    "Kind",
    "Measurement",
    "Partitioning",
    "Profile",
    "Table",
    "TableKind",
    "TimeSpan",
]
