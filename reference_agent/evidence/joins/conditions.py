"""The conditions that may improve on a plain equality: a cast, one spelling, or a period of validity."""

from collections.abc import Iterator
from itertools import pairwise

from reference_agent.catalog import Catalog, Join, Kind, Origin
from reference_agent.catalog.days import day_of
from reference_agent.evidence.joins.columns import ProfiledColumn, ProfiledTable, needs_cast
from reference_agent.sql.conditions import BadCondition, with_condition
from reference_agent.sql.joins import aliases, reach

_MOST_TRIED = 2  # of periods, of a child's times, and of flags
_MOST_NULLS = 0.1
_YES = ("1", "true", "t", "y", "yes", "current", "active")

# Mildest first. The last does all that the others do. `with_condition` puts them in the engine's own words.
SPELLINGS = ("TRIM({})", "LTRIM({}, '0')", "LOWER({})", "LOWER(TRIM({}))", "LTRIM(LOWER(TRIM({})), '0')")


def respelled(join: Join, catalog: Catalog, spelling: str = "{}") -> Join:
    """The join with a cast wherever text meets another type, and with its text in one spelling."""
    child, parent = (catalog.by_ref.get(ref) for ref in (join.table, join.to_table))
    if join.on or not (child and parent):
        return join
    dialect, both_aliases, tests = catalog.dialect, aliases(join, catalog), []
    for names in zip(join.columns, join.to_columns, strict=True):
        if names[0] not in child.by_name or names[1] not in parent.by_name:
            return join
        kinds = child.by_name[names[0]].kind, parent.by_name[names[1]].kind
        sides = []
        for table, name, kind, alias in zip((child, parent), names, kinds, both_aliases, strict=True):
            side = reach(table, [name], dialect, alias)[0][0]
            if needs_cast(*kinds) and kind is not Kind.TEXT:
                side = dialect.as_text(side)
            sides.append(spelling.format(side) if Kind.TEXT in kinds else side)
        tests.append(" = ".join(sides))
    text = " AND ".join(tests)
    return _or_plain(join, text, catalog) if "(" in text else join


def with_cast(join: Join, catalog: Catalog) -> Join:
    """Whoever equates `'42'` with `42` means a cast. An engine that took a declaration needs none."""
    return join if join.origin is Origin.SOURCE else respelled(join, catalog)


def validities(join: Join, child: ProfiledTable, parent: ProfiledTable, catalog: Catalog) -> Iterator[Join]:
    """The join to one version of its parent: the one valid at the child's time, or else the current one."""
    own, other = aliases(join, catalog)
    dialect = catalog.dialect
    equal = join.on or " AND ".join(
        f"{own}.{dialect.quote(a)} = {other}.{dialect.quote(b)}"
        for a, b in zip(join.columns, join.to_columns, strict=True)
    )
    tests = [
        test
        for start, end in _periods(parent)[:_MOST_TRIED]
        for moment in _moments(child, start)[:_MOST_TRIED]
        for test in _within((own, moment), (other, start), (other, end), catalog=catalog)
    ]
    tests += [f"{other}.{test}" for test in _flags(parent, catalog)[:_MOST_TRIED]]
    tests += [
        f"{other}.{dialect.quote(end.column.name)} IS NULL"
        for _, end in _periods(parent)[:1]
        if end.figures.null_share
    ]
    for test in tests:
        if (found := _or_plain(join, f"{equal} AND {test}", catalog)) is not join:
            yield found


def _or_plain(join: Join, text: str, catalog: Catalog) -> Join:
    try:
        return with_condition(join, text, catalog)
    except BadCondition:  # a repeated field takes no condition
        return join


def _times(table: ProfiledTable) -> list[ProfiledColumn]:
    """Also those that are stored as text or numbers, in a form that sorts."""
    return [
        c
        for c in table.columns.values()
        if c.is_top_level and (c.kind.has_day or (day_of(c.figures.low) and day_of(c.figures.high)))
    ]


def _moments(child: ProfiledTable, start: ProfiledColumn) -> list[ProfiledColumn]:
    """The child's times that can be compared with the start of a period."""
    filled = (time for time in _times(child) if (time.figures.null_share or 0) < _MOST_NULLS)
    return [time for time in filled if (time.kind is Kind.INTEGER) == (start.kind is Kind.INTEGER)]


def _periods(table: ProfiledTable) -> list[tuple[ProfiledColumn, ProfiledColumn]]:
    """Neighbouring times that may be a start and an end. Those with an open end come first."""
    pairs = [(a, b) for a, b in pairwise(_times(table)) if a.kind is b.kind and not a.figures.null_share]
    return sorted(
        pairs, key=lambda pair: not (pair[1].figures.null_share or (pair[1].figures.high or "") > "22")
    )


def _within(*times: tuple[str, ProfiledColumn], catalog: Catalog) -> Iterator[str]:
    """With the end left out of the period, and then with the end as its last day."""
    kinds = [column.kind for _, column in times]
    written = [f"{alias}.{catalog.dialect.quote(column.column.name)}" for alias, column in times]
    if len({column.column.type for _, column in times}) > 1 and Kind.INTEGER not in kinds:
        written = [
            sql if kind is Kind.DATE else f"DATE({sql})" for sql, kind in zip(written, kinds, strict=True)
        ]
    moment, start, end = written
    for before in ("<", "<="):
        test = f"{moment} {before} {end}"
        if times[2][1].figures.null_share:
            test = f"({test} OR {end} IS NULL)"
        yield f"{moment} >= {start} AND {test}"


def _flags(table: ProfiledTable, catalog: Catalog) -> list[str]:
    """Tests for "yes" on the columns of two values, last column first."""
    tests, dialect = [], catalog.dialect
    for column in reversed(table.columns.values()):
        name = dialect.quote(column.column.name)
        yes = [value for value in column.figures.values if value.casefold() in _YES]
        if not column.is_top_level or column.figures.distinct != 2:
            continue
        if column.kind is Kind.BOOLEAN:
            tests.append(f"{name} = TRUE")
        elif column.kind is Kind.INTEGER and (yes or not column.span):
            tests.append(f"{name} = 1")
        elif column.kind is Kind.TEXT and yes:
            tests.append(f"{name} = {dialect.literal(yes[0])}")
    return tests
