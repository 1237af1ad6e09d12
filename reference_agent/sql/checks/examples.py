"""What makes a valid query unfit to stand in a bundle."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from sqlglot import ErrorLevel, exp

from reference_agent import clock
from reference_agent.catalog import Profile
from reference_agent.catalog.days import day_of, days_of
from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at
from reference_agent.sql.partitions import foreign_suffixes, shard_filter
from reference_agent.sql.trees import conjuncts

_SUFFIX = "_table_suffix"
_NOW = re.compile(r"current_(date|time)|\bnow\b|\btoday\(|localtimestamp", re.IGNORECASE)
_PERIOD = re.compile(r"(?:(\d+)[')\s]*)?(second|minute|hour|day|week|month|quarter|year)|(\d+)", re.I)
_DAYS = {"second": 1 / 86400, "minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7}
_DAYS |= {"month": 31, "quarter": 92, "year": 366}
_COMPARISONS = (exp.EQ, exp.GT, exp.GTE, exp.LT, exp.LTE)
_KEEPS_THE_DAY = (
    exp.Cast,
    exp.Date,
    exp.Datetime,
    exp.Paren,
    exp.StrToDate,
    exp.Timestamp,
    exp.TsOrDsToDate,
    exp.TsOrDsToDatetime,
)


def left_out_table(query: Query) -> Iterator[Finding]:
    for node, table in query.names.tables:
        if table.ref not in query.knowledge.catalog.ids:
            yield found_at(node, f"The table {table.ref} is not part of this bundle; leave it out.", "")


def wrong_shards(query: Query) -> Iterator[Finding]:
    catalog = query.knowledge.catalog
    for node, table in query.names.tables:
        if not table.shards or not node.name.endswith("*"):
            continue
        prefix = table.shard_name("")
        given = node.name[:-1].removeprefix(prefix)
        bounds = [
            (low, high)
            for side, low, high in _bounds(node.parent_select or query.names.tree)
            if isinstance(side, exp.Column) and side.name.lower() == _SUFFIX
        ]
        where = query.knowledge.profile(table).example_filter or shard_filter(catalog, table, table.shards)
        advice = f"Use {table.sql_name} WHERE {where}."
        if not node.name.startswith(prefix):
            yield found_at(node, "That wildcard also matches other tables.", advice)
        elif not any(_may_select(shard, given, bounds) for shard in table.shards):
            message = f"No shard is selected: they run from {table.shards[0]} to {table.shards[-1]}."
            yield found_at(node, message, advice)
        elif not _filters_suffix_otherwise(query.names.tree) and any(
            _may_select(suffix, given, bounds) for suffix in foreign_suffixes(catalog, table)
        ):
            message = "The wildcard also matches other tables, so bound _TABLE_SUFFIX on both sides."
            yield found_at(node, message, advice)


def empty_period(query: Query) -> Iterator[Finding]:
    for select in query.names.tree.find_all(exp.Select):
        for side, low, high in _bounds(select):
            shape = query.names.shape_of(_uncast(side))
            if not shape.is_copy or any(query.is_private(*origin) for origin in shape.origins):
                continue
            ((table, name),) = shape.origins
            profile = query.knowledge.profiles.get(table, Profile())
            column = query.knowledge.catalog.by_ref[table].by_name.get(name)
            if not column or not (days := days_of(column, profile.columns.get(name))):
                continue
            first, last = days
            since, until = _earliest_day(low), _literal_day(high)
            # The latest partitions tell where the data ends, but not where it begins.
            if (since and since > last) or (until and until < first and not profile.scope):
                span = f"ends on {last}" if profile.scope else f"runs from {first} to {last}"
                message = f"The filter on `{name}` finds no rows: its data {span}."
                yield found_at(side, message, "Use literal dates within that.")


def private_literal(query: Query) -> Iterator[Finding]:
    """Such a literal is either a real person's, or finds nothing."""
    for test in query.names.tree.find_all(exp.EQ, exp.In, exp.NullSafeEQ):
        sides = [_uncast(side) for side in test.iter_expressions()]
        if any(isinstance(side, exp.Literal) and side.name not in ("", "0") for side in sides):
            for side in sides:
                shape = query.names.shape_of(side.this if isinstance(side, exp.Lower | exp.Upper) else side)
                for _, name in (
                    origin for origin in shape.origins if shape.is_copy and query.is_private(*origin)
                ):
                    message = f"`{name}` is private, so do not compare it with a literal."
                    yield found_at(test, message, "Remove that test.")


_Bound = tuple[exp.Expr | None, exp.Expr | None]


def _is_in_condition(column: exp.Column) -> bool:
    return isinstance(column.find_ancestor(exp.Where, exp.Join, exp.Select), exp.Where | exp.Join)


def _bounds(select: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr | None, exp.Expr | None]]:
    """(what, at least, at most) for each comparison that every row must pass."""
    if not (where := select.args.get("where")):
        return
    for test in conjuncts(where.this):
        if isinstance(test, exp.Between):
            yield test.this, test.args["low"], test.args["high"]
        elif isinstance(test, _COMPARISONS):
            if not isinstance(test, exp.LT | exp.LTE):
                yield from ((test.left, test.right, None), (test.right, None, test.left))
            if not isinstance(test, exp.GT | exp.GTE):
                yield from ((test.left, None, test.right), (test.right, test.left, None))


def _may_select(suffix: str, given: str, bounds: list[_Bound]) -> bool:
    """`given` is the start of the suffix that the table's name in the query already spells."""
    rest = suffix.removeprefix(given)
    for low, high in bounds:
        since = _earliest_day(low) if low and not low.is_string else None
        if low and low.is_string and rest < low.name:
            return False
        if since and not given and rest < f"{since:%Y%m%d}":
            return False
        if high and (rest > high.name if high.is_string else not rest[:1].isdigit()):
            return False
    return suffix.startswith(given)


def _filters_suffix_otherwise(tree: exp.Query) -> bool:
    """By IN, LIKE, a function or alternatives, which are not worked out here."""
    return any(
        not isinstance(column.parent, (exp.Between, *_COMPARISONS)) or column.find_ancestor(exp.Or)
        for column in tree.find_all(exp.Column)
        if column.name.lower() == _SUFFIX and _is_in_condition(column)
    )


def _uncast(node: exp.Expr) -> exp.Expr:
    while isinstance(node, _KEEPS_THE_DAY) and node.this and not node.expression:
        node = node.this
    return node


def _literal_day(node: exp.Expr | None) -> date | None:
    return day_of(_uncast(node).name) if node and _uncast(node).is_string else None


def _earliest_day(node: exp.Expr | None) -> date | None:
    """A literal's day, or a day no later than that of an expression such as `CURRENT_DATE - 30`."""
    if not node or node.find(exp.Column, exp.Mul):
        return _literal_day(node)
    sql = node.sql("duckdb", unsupported_level=ErrorLevel.IGNORE)  # one spelling for every engine's intervals
    if not _NOW.search(sql):
        return _literal_day(node)
    periods = _PERIOD.findall(sql)
    days = sum(int(count or bare or 1) * _DAYS[unit.lower() or "day"] for count, unit, bare in periods)
    return clock.now().date() - timedelta(days=min(days + 1, 100_000))
