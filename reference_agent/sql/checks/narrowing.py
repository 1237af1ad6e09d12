"""Whether a query may leave one row of a table for each parent, although no known key says so."""

from collections.abc import Hashable, Set

from reference_agent.catalog import Kind
from reference_agent.catalog.traps import TrapKind
from reference_agent.sql.checks.query import Query
from reference_agent.sql.flow.model import Condition, Function, Read, ReadColumn

_BARELY_MANY = 1.2  # rows for each parent, below which a filter may leave just one


def is_narrowed(query: Query, read: Read, parent: set[str], fixed: Set[Hashable]) -> bool:
    """`parent` has the columns that name the parent, and `fixed` all that is the same within one group."""
    knowledge, table = query.knowledge, read.table
    references = {name for join in knowledge.joins_from(table) for name in join.columns}
    times = {column.name for column in table.columns if column.kind.has_day}
    if _has_one_of_a_subtype(query, read, parent):
        return True
    is_thinned = query.is_thinned(read) and not _is_ranked_too_finely(query, read, fixed)
    if is_thinned or read.fields((references | times) - parent) & fixed:
        return True  # as the lines of an order, taken product by product
    for condition in query.conditions_on(read.fields(references - parent)):
        others = (one.read for one in condition.origins if one.read is not read)
        if any(is_named(query, other, fixed) for other in others):
            return True  # the same, by the product's name
    routine = _marks(query, read, TrapKind.SOFT_DELETE, TrapKind.USUAL_FILTER)
    choosing = _marks(query, read, TrapKind.VERSIONS, TrapKind.SNAPSHOT, TrapKind.ROLLUP)
    children = min((knowledge.rows_per_value(table, name) or 1_000 for name in parent), default=1_000)
    for condition in query.conditions_of(read):
        own = {one.column for one in condition.value.fields if one.read is read}
        if own & parent and any(test.operator == "IS NULL" for test in condition.comparisons):
            return True  # it keeps only the parents that have none
        if (
            condition.value.is_ranked
            or own <= parent
            or (condition.sides and own <= references | set(knowledge.profile(table).key))
        ):
            continue
        if own & choosing or children * _usual_share(query, condition) < _BARELY_MANY:
            return True
        if not own <= routine and _may_pick_one_row(query, condition):
            return True
    return False


def is_named(query: Query, read: Read, fixed: Set[Hashable]) -> bool:
    """Whether a column is fixed that is no key, and yet may tell nearly every row from the others."""
    columns = (one.column for one in query.flow.used if one.read is read and one in fixed)
    return any((query.knowledge.rows_per_value(read.table, name) or 1) < _BARELY_MANY for name in columns)


def _has_one_of_a_subtype(query: Query, read: Read, parent: set[str]) -> bool:
    """Whether it is joined key to key with a table that has about one row for each of its parents."""
    knowledge = query.knowledge
    parents = knowledge.most_values(read.table, *parent)
    for condition in query.conditions_of(read):
        origins = condition.origins
        others = [one.read for one in origins if one.read is not read and not one.read.is_optional]
        if others and all((one.column,) in knowledge.keys(one.read.table) for one in origins):
            rows = knowledge.profile(others[0].table).rows
            if rows is not None and rows < _BARELY_MANY * parents:
                return True
    return False


def _is_ranked_too_finely(query: Query, read: Read, fixed: Set[Hashable]) -> bool:
    """As where the first row is taken for each order and product, and the amount is the order's."""
    windows = [
        each for each in query.aggregates_of(read) if each.partition and each.function is Function.OTHER
    ]
    return bool(windows) and all(
        any(key.copied and key.copied.read is read and key.copied not in fixed for key in each.groups)
        for each in windows
    )


def _marks(query: Query, read: Read, *kinds: TrapKind) -> set[str]:
    return {name for trap in query.traps_of(read) if trap.kind in kinds for name in trap.marks}


def _usual_share(query: Query, condition: Condition) -> float:
    """The share of rows that it keeps, if it asks for the usual state, such as an attempt that succeeded."""
    for test in condition.comparisons:
        if column := test.value.copied:
            figures = query.figures(column)
            if test.operator == "IS NULL" and figures.null_share:
                return figures.null_share
            shares = dict(zip(figures.values, figures.shares, strict=False))
            if test.operator == "=" and (share := sum(shares.get(each, 0) for each in test.literals)) >= 0.5:
                return share
    return 1


def _may_pick_one_row(query: Query, condition: Condition) -> bool:
    """A flag, a first position, an open end, or a comparison with other rows; no category or range."""
    if len(condition.value.grains) > 1 or condition.value.is_computed:
        return True
    if not condition.comparisons:
        return all(_is_flag(query, one) for one in condition.value.fields)
    test = condition.comparisons[0]
    if test.operator == "=" and len(test.literals) == 1:
        return test.literals[0] in ("0", "1") or all(_is_flag(query, one) for one in test.value.fields)
    return test.operator == "IS NULL"


def _is_flag(query: Query, one: ReadColumn) -> bool:
    return one.kind is Kind.BOOLEAN or query.figures(one).distinct in (1, 2)
