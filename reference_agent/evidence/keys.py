"""Find the columns that identify a table's rows."""

from collections.abc import Iterator
from itertools import combinations
from math import prod

from reference_agent.catalog import Column, ColumnProfile, Dataset, Kind, Profile, Table
from reference_agent.evidence.joins import vocabulary
from reference_agent.evidence.joins.names import Name, column_names, entity, identifies
from reference_agent.evidence.scope import affordable_scopes, column_sql
from reference_agent.sources.protocol import QueryError, Source

Key = tuple[str, ...]

_TIMES = (Kind.DATE, Kind.TIMESTAMP, Kind.TIME)
_KEY_KINDS = (Kind.INTEGER, Kind.TEXT, Kind.UUID, *_TIMES)
_ESTIMATE_ERROR = 0.3  # of the least exact engine's approximate distinct count
_LONGEST_KEY = 5
_LEADING_COLUMNS = 3
_MOST_PARTS = 10
_MOST_CANDIDATES = 12
_EXPECTED_DUPLICATES = 5  # where chance would give this many and there is none, it is no chance
_LONGEST_CODE = 80
_PART_WORDS = vocabulary.SEQUENCES | {"item", "order"}


def find_key(source: Source, dataset: Dataset, table: Table, profile: Profile) -> Key:
    """The most plausible columns that are unique and never null in what the profile measured, or ()."""
    rows = profile.measured_rows
    if not rows:
        return ()
    unsure: list[Key] = []
    for key in dict.fromkeys(_candidates(table, profile, rows)):
        figures = [profile.columns.get(name, ColumnProfile()) for name in key]
        if any(part.null_share for part in figures) or prod(_most(part, rows) for part in figures) < rows:
            continue
        if any(part.distinct == rows and not part.distinct_is_estimate for part in figures):
            if len(key) == 1 or key == table.primary_key:
                return _first_unique(source, dataset, table, profile, unsure) or key
            continue  # one of its columns would do alone
        unsure.append(key)
        if len(unsure) == _MOST_CANDIDATES:
            break
    return _first_unique(source, dataset, table, profile, unsure)


def _candidates(table: Table, profile: Profile, rows: int) -> Iterator[Key]:
    """Likeliest first."""
    if table.primary_key and all(name in table.by_name for name in table.primary_key):
        yield table.primary_key
    if profile.scope and table.shards:
        return  # daily snapshots repeat in every shard what is unique in one
    names = column_names(table)
    columns = [
        column
        for column in table.columns
        if len(column.path) == 1 and _can_identify(column, names[column.name], profile)
    ]
    own = [c for c in columns if names[c.name].marker and identifies(names[c.name], entity(table.name))]
    yield from ((column.name,) for column in sorted(own, key=lambda c: names[c.name].marker != "id"))
    if profile.scope or rows == 1:
        return  # much is unique in one partition or a sample, and only a name speaks for the rest
    yield from ((column.name,) for column in columns[:1] if column is table.columns[0])
    yield from _composites(table, columns, names, profile, rows)
    for column in columns:
        if column.kind is Kind.UUID or (column.kind is Kind.TEXT and names[column.name].marker):
            yield (column.name,)


def _can_identify(column: Column, name: Name, profile: Profile) -> bool:
    figures = profile.columns.get(column.name)
    if figures is None or figures.distinct is None or figures.null_share or column.repeated:
        return False
    if name.marker:
        return column.kind in (*_KEY_KINDS, Kind.NUMBER, Kind.BYTES)
    ends = (figures.low or "", figures.high or "")
    is_prose = name.is_prose or any(len(end) > _LONGEST_CODE or end.count(" ") > 3 for end in ends)
    return column.kind in _KEY_KINDS and not name.is_measure and not is_prose


def _composites(
    table: Table, columns: list[Column], names: dict[str, Name], profile: Profile, rows: int
) -> Iterator[Key]:
    """Keys lead their table, or consist of identifiers, times and sequence numbers."""

    def is_named_as_part(column: Column) -> bool:
        name = names[column.name]
        return bool(name.marker) or column.kind in _TIMES or not _PART_WORDS.isdisjoint(name.stem[-1:])

    def is_no_chance(key: Key) -> bool:
        combinations_of_values = prod(profile.columns[name].distinct or 1 for name in key)
        return rows * (rows - 1) / 2 / combinations_of_values >= _EXPECTED_DUPLICATES

    varying = [column for column in columns if profile.columns[column.name].distinct != 1]
    parts = [c.name for c in varying if is_named_as_part(c) or c in table.columns[:_LEADING_COLUMNS]]
    named = {column.name for column in varying if is_named_as_part(column)}
    order = [column.name for column in table.columns]
    for size in range(2, _LONGEST_KEY + 1):
        key = tuple(order[:size])
        if len(key) < size or not {column.name for column in varying}.issuperset(key):
            break
        if is_no_chance(key) or (size == 2 and named.issuperset(key)):
            yield key
    for size in (2, 3):
        keys = combinations(parts[:_MOST_PARTS], size)
        yield from sorted(filter(is_no_chance, keys), key=lambda key: sum(map(order.index, key)))


def _most(figures: ColumnProfile, rows: int) -> float:
    """The most distinct values that the column can have."""
    if figures.distinct is None:
        return rows
    return figures.distinct / (1 - _ESTIMATE_ERROR) if figures.distinct_is_estimate else figures.distinct


def _first_unique(source: Source, dataset: Dataset, table: Table, profile: Profile, keys: list[Key]) -> Key:
    """The likeliest key usually holds, so it has a query of its own. The others share one."""
    if not keys:
        return ()
    for scope in affordable_scopes(source, dataset, table):
        if scope.label not in ("", profile.scope):
            continue
        try:
            for batch in filter(None, (keys[:1], keys[1:])):
                tests = [_duplicates_sql(table, key, scope.relation, dataset.dialect) for key in batch]
                duplicates = source.query("SELECT " + ", ".join(tests))[0]
                if 0 in duplicates:
                    return batch[duplicates.index(0)]
        except QueryError:
            continue
        break
    return ()


def _duplicates_sql(table: Table, key: Key, relation: str, dialect: str) -> str:
    values = [column_sql(table.by_name[name], dialect, "t") for name in key]
    nulls = " OR ".join(f"k{i} IS NULL" for i in range(len(key)))
    selected = ", ".join(f"{value} AS k{i}" for i, value in enumerate(values))
    grouped = ", ".join(f"k{i}" for i in range(len(key)))
    return (
        f"(SELECT COUNT(*) FROM (SELECT 1 AS one FROM (SELECT {selected} FROM {relation} AS t) AS k"
        f" GROUP BY {grouped} HAVING COUNT(*) > 1 OR {nulls}) AS d)"
    )
