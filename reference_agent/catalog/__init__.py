"""The neutral model: what a source declares, and what was measured of it. Imports nothing else of ours."""

from reference_agent.catalog.dialect import Dialect
from reference_agent.catalog.lookup import Catalog
from reference_agent.catalog.measurements import (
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
from reference_agent.catalog.origins import Origin

__all__ = [
    "TABLE",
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
    "Origin",
    "Partitioning",
    "Profile",
    "Reason",
    "Table",
    "TableKind",
    "TableRef",
    "TimeSpan",
]
