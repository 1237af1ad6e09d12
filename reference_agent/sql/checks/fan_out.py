"""Sums, averages and counts of rows that a join repeats."""

from collections.abc import Hashable, Iterator

from reference_agent.findings import Finding
from reference_agent.sql.checks.narrowing import is_named, is_narrowed
from reference_agent.sql.checks.query import Query, alias_words, found_at, listed, singular_words
from reference_agent.sql.flow.model import Aggregate, Function, Grain, Read

# A parent's column of this kind is meant to count once for each child: a plan's price for each subscription.
_PER_UNIT = singular_words("price rate cost fee mrr weight duration length minutes distance")
# One of this kind is the parent's alone, wherever the query starts.
_WHOLE = singular_words("total budget target quota limit balance population salary")
_COUNTING = frozenset({"n", "num", "number", "no", "nb", "of", "count", "cnt", "total"})


def fan_out(query: Query) -> Iterator[Finding]:
    for aggregate in query.flow.aggregates:
        if not aggregate.counts_repeats or aggregate.value.is_share or not aggregate.reads:
            continue
        for owners in _owners(query, aggregate):
            many = _multiplier(query, aggregate, owners)
            if many and not _is_meant(query, aggregate, owners, many[0]):
                read, evidence = many
                message = (
                    f"{query.sql(aggregate.node)} takes a row once for each row of `{read.table.name}` "
                    f"that joins it: {evidence}."
                )
                remedy = f"Aggregate `{read.table.name}` in a subquery first, or test for it with EXISTS."
                if aggregate.function is Function.COUNT:
                    remedy = f"Count DISTINCT keys. Or {remedy[0].lower()}{remedy[1:]}"
                yield found_at(aggregate.node, message, remedy)
                break


def _owners(query: Query, aggregate: Aggregate) -> list[frozenset[Grain]]:
    """The rows that the aggregate is about, each of which should count once."""
    if aggregate.value.amounts or aggregate.value.is_computed:
        return [aggregate.value.grains]
    if aggregate.function is Function.AVERAGE and aggregate.value.grains:
        return [aggregate.value.grains]  # the share of rows that pass a test
    # COUNT(*) does not say what it counts, but its alias may: `AS order_count`.
    subject = alias_words(aggregate) - _COUNTING
    named = [read for read in aggregate.reads if subject and subject == singular_words(read.table.name)]
    if named:
        return [frozenset(named)]
    # Where two children of one parent multiply each other, it counts nothing that anyone wants.
    choices = [aggregate.value.grains | {grain} for grain in aggregate.block.grains]
    is_product = len(choices) > 2 and all(_multiplier(query, aggregate, owners) for owners in choices)
    return choices[-1:] if is_product else []


def _multiplier(query: Query, aggregate: Aggregate, owners: frozenset[Grain]) -> tuple[Read, str] | None:
    """A table that was measured to have several rows for one of the owners', and that evidence."""
    if not owners or not owners <= set(aggregate.block.grains):
        return None
    by_owners, fixed = query.fixed_by(owners), query.fixed_in_a_group(aggregate, *owners)
    for read in aggregate.block.grains:
        if isinstance(read, Read) and read not in fixed:
            joined = _joined_columns(query, read, by_owners)
            evidence = _evidence_of_many(query, read, joined) if joined else ""
            if evidence and not is_narrowed(query, read, joined, fixed):
                return read, evidence
    return None


def _joined_columns(query: Query, read: Read, fixed: set[Hashable]) -> set[str]:
    return {
        side.origin.column
        for condition in query.conditions_of(read)
        if condition.is_join
        for side in condition.sides
        if side.origin and side.origin.read is read and side.origin in fixed
    }


def _evidence_of_many(query: Query, read: Read, joined: set[str]) -> str:
    knowledge, table = query.knowledge, read.table
    if (ratio := knowledge.rows_per_value(table, *joined)) and ratio > 1:
        rows, values = knowledge.profile(table).measured_rows, knowledge.most_values(table, *joined)
        bound = "at most " if len(joined) > 1 else ""
        return f"it has {rows:,} rows for {bound}{values:,} values of {listed(sorted(joined))}"
    for join in knowledge.joins_from(table):
        if joined <= set(join.columns) and (join.cardinality or "").startswith("many"):
            return f"its join to `{join.to_table}` is {join.cardinality}"
    return ""


def _is_meant(query: Query, aggregate: Aggregate, owners: frozenset[Grain], many: Read) -> bool:
    """Whether the repeats change nothing, or are what such a query usually asks for."""
    fixed = query.fixed_in_a_group(aggregate)
    is_one = all(
        each in fixed or (isinstance(each, Read) and is_named(query, each, fixed)) for each in owners
    )
    if aggregate.function is not Function.SUM and is_one:
        return True  # one row's average is itself, and counting its key is a way to count its children
    if len(owners) > 1 or not isinstance(owner := next(iter(owners)), Read):
        return False
    if not aggregate.value.amounts:
        return aggregate.function is Function.AVERAGE and _is_looked_up(aggregate, owner, many)
    knowledge, table = query.knowledge, owner.table
    has_time = any(column.kind.has_day for column in table.columns)
    is_event = has_time and any(join.to_table != table.ref for join in knowledge.joins_from(table))
    is_looked_up = _is_looked_up(aggregate, owner, many)
    if not any(join.to_table == table.ref for join in knowledge.joins_from(many.table)):
        return False  # it is repeated by a sibling, not by its own children
    if aggregate.function is Function.COUNT:
        is_called_so = singular_words(table.name) <= alias_words(aggregate)
        return is_looked_up and (owner.is_optional or not (is_event or is_called_so))
    names = {word for one in aggregate.value.amounts for word in singular_words(one.column)}
    if is_event or names & _WHOLE:
        return False
    # A plain lookup adds a figure to each row that the query is about, and those are its own children.
    is_plain_lookup = is_looked_up and not has_time and not _multiplier(query, aggregate, frozenset([many]))
    return bool(names & _PER_UNIT) or is_plain_lookup


def _is_looked_up(aggregate: Aggregate, owner: Read, many: Read) -> bool:
    """Whether the query starts from the children."""
    return aggregate.block.grains.index(many) < aggregate.block.grains.index(owner)
