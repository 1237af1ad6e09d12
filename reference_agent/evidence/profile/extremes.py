"""What would cost too much to measure: huge cells, wide types, deep nesting, and views that may never end."""

import re
from collections.abc import Sequence
from dataclasses import replace

from reference_agent.catalog import Catalog, Column, Dialect, Kind, Profile, Table
from reference_agent.engines.protocol import OverLimit, QueryError, Source
from reference_agent.evidence.profile.queries import HUGE_BYTES, Probe

MOST_LEVELS = 32
MOST_ARRAYS = 8  # inside each other; each is unnested again for every level below it

_COLUMNS_A_QUERY = 500
_MOST_BYTES_A_CHARACTER = 4
_SHORT = 40  # characters
_RECURSIVE = re.compile(r"\bRECURSIVE\b", re.IGNORECASE)
_CTE = re.compile(r"(?:\bWITH|,)\s*(\w+)\s*(?:\([^()]*\))?\s*AS\s*\(", re.IGNORECASE)


def is_too_deep(column: Column, table: Table) -> bool:
    return len(column.path) > MOST_LEVELS or table.arrays_around(column) > MOST_ARRAYS


def with_sizes(source: Source, probes: Sequence[Probe], relation: str) -> list[Probe]:
    """Those of texts and bytes gain the size of their largest cell."""
    sized = [
        probe
        for probe in probes
        if not probe.is_array
        and (probe.column.kind is Kind.BYTES or probe.dialect.can_search(probe.column))
        and _MOST_BYTES_A_CHARACTER * probe.dialect.most_characters(probe.column) > HUGE_BYTES
    ]
    found: dict[Probe, int] = {}
    for unnests in dict.fromkeys(probe.unnests for probe in sized):
        group = [probe for probe in sized if probe.unnests == unnests]
        for start in range(0, len(group), _COLUMNS_A_QUERY):
            batch = group[start : start + _COLUMNS_A_QUERY]
            sizes = ", ".join(f"MAX({p.dialect.byte_length(p.value, p.column)})" for p in batch)
            [row] = source.query(f"SELECT {sizes} FROM {relation} AS _t{unnests}")
            found |= {probe: size or 0 for probe, size in zip(batch, row, strict=True)}
    return [replace(probe, largest=found.get(probe)) for probe in probes]


def narrowed(sql: str, column: Column, profile: Profile, dialect: Dialect) -> str:
    """For grouping the rows that the profile rests on. Only a code or a time has a range, and is short."""
    figures = profile.columns.get(column.name)
    if not figures or column.kind is not Kind.TEXT:
        return sql
    is_listed = figures.values_are_complete and all(len(value) < _SHORT for value in figures.values)
    return dialect.narrowed(sql, column, _SHORT) if is_listed or figures.low else sql


def may_never_end(source: Source, catalog: Catalog, table: Table) -> bool:
    """Whether it is a recursive view, or reads one, and exceeds an example's limits of time or rows."""
    seen = [table]
    for view in seen:
        if _is_recursive(view, catalog):
            try:
                source.check(f"SELECT 1 AS one FROM {table.sql_name}")
            except QueryError as error:
                return isinstance(error, OverLimit)
            return False
        inputs = (catalog.by_ref.get(ref) for ref in view.inputs if view.kind == "view")
        seen += [each for each in inputs if each and each not in seen]
    return False


def _is_recursive(view: Table, catalog: Catalog) -> bool:
    sql = view.view_sql if view.kind == "view" else ""
    if _RECURSIVE.search(sql):
        return True
    # A CTE that does not read itself needs its name only twice.
    names = _CTE.findall(sql) if catalog.dialect.has_implicit_recursion else []
    return any(len(re.findall(rf"\b(?:FROM|JOIN)\s+{name}\b", sql, re.IGNORECASE)) > 1 for name in names)
