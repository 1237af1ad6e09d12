"""The neutral model: what a source declares, and what was measured of it. Imports nothing else of ours."""

from reference_agent.catalog.dialect import Dialect
from reference_agent.catalog.lookup import Catalog
from reference_agent.catalog.measurements import (
    Basis,
    Cardinality,
    ColumnProfile,
    Join,
    Measurement,
    Profile,
    Reason,
    TimeSpan,
)
from reference_agent.catalog.metadata import (
    TABLE,
    Column,
    Dataset,
    ForeignKey,
    Kind,
    Partitioning,
    Table,
    TableKind,
    TableRef,
)

__all__ = [
    "TABLE",
    "Basis",
    "Cardinality",
    "Catalog",
    "Column",
    "ColumnProfile",
    "Dataset",
    "Dialect",
    "ForeignKey",
    "Join",
    "Kind",
    "Measurement",
    "Partitioning",
    "Profile",
    "Reason",
    "Table",
    "TableKind",
    "TableRef",
    "TimeSpan",
]
