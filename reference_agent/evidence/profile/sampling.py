"""Rows from the start, the middle and the end of a table, whose first rows are often its least typical."""

from collections.abc import Sequence
from math import ceil
from typing import Any, TypeVar

from reference_agent.catalog import Column, Profile, Table
from reference_agent.engines.protocol import Source

Item = TypeVar("Item")

_STRETCHES = 3
_MOST_SKIPPED = 500_000  # by an engine that must read the rows that it skips
_FIRST_ROWS, _MOST_FIRST_ROWS = 2_000, 200_000


def first_rows(rows: int) -> int:
    """How many of a table's rows are enough to refute most wrong guesses about it."""
    return min(max(_FIRST_ROWS, rows // 20), _MOST_FIRST_ROWS)


def rows_from_across(
    source: Source, table: Table, profile: Profile, columns: Sequence[Column], limit: int
) -> list[dict[str, Any]]:
    """A view would be computed for each stretch, and a family's rows are those of one shard."""
    rows = profile.rows or 0
    if source.bytes_left is None:
        rows = min(rows, _MOST_SKIPPED)
    if rows <= limit or table.kind != "table" or table.shards:
        return source.sample_rows(table, columns, limit)
    length = ceil(limit / _STRETCHES)
    starts = ((rows - length) * place // (_STRETCHES - 1) for place in range(_STRETCHES))
    if rows <= _STRETCHES * limit:  # so few that one request costs less
        whole = source.sample_rows(table, columns, rows)
        return [row for start in starts for row in whole[start : start + length]]
    return [row for start in starts for row in source.sample_rows(table, columns, length, start)]


def evenly(items: Sequence[Item], limit: int) -> list[Item]:
    if len(items) <= limit or limit < 2:
        return list(items[:limit])
    return [items[(len(items) - 1) * place // (limit - 1)] for place in range(limit)]
