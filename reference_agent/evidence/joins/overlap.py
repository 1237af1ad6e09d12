"""Measure how a child's values meet a parent's, in one query from which only counts return."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from reference_agent.catalog import Cardinality, Catalog, Dialect, Join, Kind, Profile, Table, TableRef
from reference_agent.engines.protocol import NotAffordable, QueryError, Source
from reference_agent.evidence.joins.sides import family
from reference_agent.evidence.profile.scope import affordable_scopes
from reference_agent.sql.joins import reach

FAILED = "the query that measures it failed"
OVER_BUDGET = "the byte budget does not allow it"

_SHARE_OF_THE_BUDGET = 0.1
_CARDINALITIES: dict[tuple[bool, bool], Cardinality] = {
    (False, False): "one-to-one",
    (True, False): "many-to-one",
    (False, True): "one-to-many",
    (True, True): "many-to-many",
}


@dataclass(frozen=True)
class Overlap:
    """Of the non-null values. Those after `parent_repeats` describe the join's first column."""

    rows: float = 0
    matched_rows: float = 0
    values: float = 0
    matched_values: float = 0
    child_repeats: float = 0  # the most rows that share a value
    parent_values: float = 0
    parent_repeats: float = 0
    length: float = 0  # the mean, of matched text
    matched_numbers: float = 0  # matched values that are numbers, or text of digits
    width: float = 0  # from the lowest of these to the highest
    parent_values_within: float = 0  # that width
    parent_values_reached: float = 0  # up to the highest


def measure_join(source: Source, catalog: Catalog, profiles: Mapping[TableRef, Profile], join: Join) -> Join:
    """The join with its cardinality and match rate, or with the reason why it has none."""
    return measure(source, catalog, profiles, join)[0]


def measure(
    source: Source, catalog: Catalog, profiles: Mapping[TableRef, Profile], join: Join
) -> tuple[Join, Overlap]:
    join = replace(join, cardinality=None, match=None, scope="", unmeasured="")
    if obstacle := _obstacle(catalog, profiles, join):
        return replace(join, unmeasured=obstacle), Overlap()
    child, parent = catalog.by_ref[join.table], catalog.by_ref[join.to_table]
    # Against a part of the parent, a row without a match would prove nothing.
    whole_parent = next(affordable_scopes(source, catalog, parent)).relation
    parent_sql = _values_sql(parent, join.to_columns, whole_parent, catalog.dialect)
    profiled = profiles.get(child.ref, Profile()).scope
    for scope in affordable_scopes(source, catalog, child):
        sql = _overlap_sql(catalog, join, scope.relation, parent_sql)
        profiled = "" if scope.label == profiled else profiled
        try:
            if profiled and not _is_cheap(source, sql):
                continue  # wider than the profile could go
            [row] = source.query(sql)
        except NotAffordable:
            if not _is_cheap(source, parent_sql, share=1):
                break
        except QueryError:
            return replace(join, unmeasured=FAILED), Overlap()
        else:
            overlap = Overlap(*(float(figure or 0) for figure in row))
            return _with_figures(join, overlap, scope.label), overlap
    return replace(join, unmeasured=OVER_BUDGET), Overlap()


def _obstacle(catalog: Catalog, profiles: Mapping[TableRef, Profile], join: Join) -> str:
    if not join.columns or len(join.columns) != len(join.to_columns):
        return "the two sides have different numbers of columns"
    kinds = []
    for name, columns in ((join.table, join.columns), (join.to_table, join.to_columns)):
        table = catalog.by_ref.get(name)
        if table is None:
            return f"{name} is outside this dataset"
        if not all(column in table.by_name for column in columns):
            return f"a column of {name} cannot be read"
        if name in profiles and profiles[name].rows == 0:
            return f"{name} has no rows"
        kinds.append([family(table.by_name[column].kind) for column in columns])
    if not catalog.can_meet(catalog.by_ref[join.table], catalog.by_ref[join.to_table]):
        return "the tables are in different locations"
    # An engine that took the declaration can compare the columns, whatever their types are called.
    if join.basis != "declared" and (kinds[0] != kinds[1] or {Kind.RECORD, Kind.OTHER} & set(kinds[0])):
        return "the types of the columns cannot be compared"
    return ""


def _is_cheap(source: Source, sql: str, share: float = _SHARE_OF_THE_BUDGET) -> bool:
    """Whether the query takes at most this share of the bytes left. Without a budget nothing tells."""
    left = source.bytes_left
    try:
        return left is not None and source.estimate(sql) <= left * share
    except QueryError:
        return False


def _with_figures(join: Join, overlap: Overlap, scope: str) -> Join:
    if not overlap.parent_values:
        return replace(join, unmeasured=f"{join.to_table} has no values to join on")
    if not overlap.rows:
        where = f" in {scope}" if scope else ""
        return replace(join, unmeasured=f"{join.table} has no values to join on{where}")
    cardinality = _CARDINALITIES[overlap.child_repeats > 1, overlap.parent_repeats > 1]
    return replace(join, cardinality=cardinality, match=overlap.matched_rows / overlap.rows, scope=scope)


def _values_sql(table: Table, columns: tuple[str, ...], relation: str, dialect: Dialect) -> str:
    """Each distinct non-null value as k0, k1 and so on, and its rows as n."""
    expressions, unnests = reach(table, columns, dialect, "joined_rows")
    selected = ", ".join(f"{expression} AS k{i}" for i, expression in enumerate(expressions))
    keys = [f"k{i}" for i in range(len(columns))]
    present = " AND ".join(f"{key} IS NOT NULL" for key in keys)
    return (
        f"SELECT {', '.join(keys)}, COUNT(*) AS n"
        f" FROM (SELECT {selected} FROM {relation} AS joined_rows{unnests})"
        f" AS v WHERE {present} GROUP BY {', '.join(keys)}"
    )


def _overlap_sql(catalog: Catalog, join: Join, child_relation: str, parent_sql: str) -> str:
    """The child is read once, as BigQuery demands of a sample."""
    dialect = catalog.dialect
    child, parent = catalog.by_ref[join.table], catalog.by_ref[join.to_table]
    length, number = _shape_sql(parent.by_name[join.to_columns[0]].kind, dialect)
    pairs = enumerate(zip(join.columns, join.to_columns, strict=True))
    equal = " AND ".join(
        _equal_sql(i, child.by_name[a].kind, parent.by_name[b].kind, dialect) for i, (a, b) in pairs
    )
    return f"""
        WITH reference_agent_parent AS (
          SELECT g.*, {length} AS len, {number} AS x
          FROM ({parent_sql}) AS g)
        SELECT MAX(m.total), MAX(m.hits), MAX(m.kinds), MAX(m.hit_kinds), MAX(m.repeats),
          COUNT(*), MAX(p.n), MAX(m.len), MAX(m.numbers), MAX(m.high - m.low + 1),
          COUNT(CASE WHEN p.x BETWEEN m.low AND m.high THEN 1 END), COUNT(CASE WHEN p.x <= m.high THEN 1 END)
        FROM (
          SELECT SUM(c.n) AS total, SUM(CASE WHEN p.n > 0 THEN c.n END) AS hits, COUNT(*) AS kinds,
            COUNT(p.n) AS hit_kinds, MAX(c.n) AS repeats, AVG(p.len) AS len, COUNT(p.x) AS numbers,
            MIN(p.x) AS low, MAX(p.x) AS high
          FROM ({_values_sql(child, join.columns, child_relation, dialect)}) AS c
          LEFT JOIN reference_agent_parent AS p ON {equal}) AS m
        CROSS JOIN reference_agent_parent AS p"""


def _equal_sql(i: int, child: Kind, parent: Kind, dialect: Dialect) -> str:
    if {child, parent} == {Kind.INTEGER, Kind.NUMBER}:
        return " = ".join(dialect.comparable_number(f"{side}.k{i}") for side in "cp")
    return f"c.k{i} = p.k{i}"


def _shape_sql(kind: Kind, dialect: Dialect) -> tuple[str, str]:
    """The length of k0 if it is text, and its value if it is a number or is written in digits."""
    written, real = dialect.as_text("k0"), dialect.real_type
    if family(kind) is Kind.INTEGER:
        return "0", f"CAST({written} AS {real})"  # by way of text, for PostgreSQL's oid
    if kind is not Kind.TEXT:
        return "0", f"CAST(NULL AS {real})"
    is_digits = f"LENGTH({written}) BETWEEN 1 AND 15 AND LTRIM({written}, '0123456789') = ''"
    return f"LENGTH({written})", f"CASE WHEN {is_digits} THEN CAST({written} AS {real}) END"
