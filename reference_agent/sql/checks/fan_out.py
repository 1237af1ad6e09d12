"""Sums, averages and counts of rows that a join repeats."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Set
from dataclasses import dataclass

from sqlglot import exp

from reference_agent.catalog import TableRef
from reference_agent.findings import Finding
from reference_agent.sql.checks.narrowing import is_named, is_narrowed
from reference_agent.sql.checks.once import once_for_each
from reference_agent.sql.checks.query import Query, alias_words, found_at, listed, singular_words
from reference_agent.sql.flow.model import Aggregate, Function, Grain, Read, SelectBlock, Summary, merged

_COUNTING = frozenset({"n", "num", "number", "no", "nb", "of", "count", "cnt", "total"})  # in an alias
_MUCH_USED = 6  # rows that refer to each, from which a table is a list of kinds, as of plans or products


@dataclass(frozen=True)
class _Repeat:
    aggregate: Aggregate
    term: exp.Expr | None  # the argument, or the part of a sum, that is repeated; None for a star
    owners: frozenset[Grain]  # the rows that it is about, each of which should count once
    many: Read
    joined: frozenset[str]  # the columns of `many` that lead to the owners
    evidence: str


def fan_out(query: Query) -> Iterator[Finding]:
    alike: dict[tuple[int, Read, frozenset[Grain]], list[_Repeat]] = defaultdict(list)
    for aggregate in query.flow.aggregates:
        for each in _repeats(query, aggregate):
            alike[id(aggregate.block), each.many, each.owners].append(each)
    for repeats in alike.values():
        first, name = repeats[0], repeats[0].many.table.name
        # With a second table that multiplies, or no single owner, it takes a rewriting.
        is_simple = len(first.owners) == 1 and len([*_multipliers(query, first.aggregate, first.owners)]) == 1
        amounts = [(each.aggregate, each.term) for each in repeats]
        fix = once_for_each(query, first.many, first.joined, amounts) if is_simple else None
        for each in repeats:
            message = (
                f"{query.sql(each.aggregate.node)} takes a row once for each row of `{name}` "
                f"that joins it: {each.evidence}."
            )
            remedy = f"Aggregate `{name}` in a subquery first, or test for it with EXISTS."
            if each.aggregate.function is Function.COUNT:
                remedy = f"Count DISTINCT keys. Or {remedy[0].lower()}{remedy[1:]}"
            elif each.aggregate.is_distinct:
                remedy = f"DISTINCT also drops the equal amounts of other rows. {remedy}"
            is_said = each.term is not None or alias_words(each.aggregate)
            yield found_at(each.aggregate.node, message, remedy, fix=fix if is_said else None)


def may_repeat(query: Query, aggregate: Aggregate) -> bool:
    """Whether no key rules out that a join repeats its one table's rows, and repeats are not meant."""
    owners = aggregate.value.grains
    if (
        len(owners) != 1
        or not aggregate.value.amounts
        or aggregate.value.is_computed
        or aggregate.is_distinct
    ):
        return False
    fixed = query.fixed_in_a_group(aggregate, *owners)
    loose = [read for read in aggregate.reads if read not in fixed]
    return bool(loose) and not any(_is_meant(query, aggregate, owners, read) for read in loose)


def _repeats(query: Query, aggregate: Aggregate) -> Iterator[_Repeat]:
    adds_distinct = aggregate.is_distinct and aggregate.function in (Function.SUM, Function.AVERAGE)
    if not (aggregate.counts_repeats or adds_distinct) or aggregate.value.is_share:
        return
    for term, owners in _owners(query, aggregate):
        for many, joined, evidence in _multipliers(query, aggregate, owners):
            if not _is_meant(query, aggregate, owners, many):
                yield _Repeat(aggregate, term, owners, many, joined, evidence)
            break


def _owners(query: Query, aggregate: Aggregate) -> Iterator[tuple[exp.Expr | None, frozenset[Grain]]]:
    value, argument = aggregate.value, aggregate.argument
    if argument and (value.amounts or value.is_computed):
        for term in [argument.node] if aggregate.is_distinct else _terms(argument.node):
            columns = (argument.columns.get(id(node)) for node in term.find_all(exp.Column))
            part = value if term is argument.node else merged(filter(None, columns))
            # After DISTINCT or GROUP BY, a column that was not aggregated still belongs to its table's row.
            is_a_key = not aggregate.reads and part.amounts and part.amounts <= part.fields
            yield term, frozenset(one.read for one in part.fields) if is_a_key else part.grains
    elif aggregate.function is Function.AVERAGE and argument and value.grains:
        yield argument.node, value.grains  # the share of rows that pass a test
    elif aggregate.reads:
        node = argument.node if argument else None
        # COUNT(*) does not say what it counts, but its alias may: `AS order_count`.
        subject = alias_words(aggregate) - _COUNTING
        if named := [
            read for read in aggregate.reads if subject and subject == singular_words(read.table.name)
        ]:
            yield node, frozenset(named)
            return
        # Where two children of one parent multiply each other, it counts nothing that anyone wants.
        choices = [value.grains or frozenset([grain]) for grain in aggregate.block.grains]
        is_self_join = len({read.table.ref for read in aggregate.reads}) < len(aggregate.reads)
        each_repeats = (any(_multipliers(query, aggregate, frozenset([g]))) for g in aggregate.block.grains)
        if len(choices) > 1 and not is_self_join and all(each_repeats):
            yield node, choices[-1]


def _terms(node: exp.Expr) -> list[exp.Expr]:
    """Those that a sum adds up, each of which has its own rows."""
    inner = node.unnest()
    if isinstance(inner, exp.Add | exp.Sub):
        return [term for side in (inner.left, inner.right) for term in _terms(side)]
    return [node]


def _multipliers(
    query: Query, aggregate: Aggregate, owners: frozenset[Grain]
) -> Iterator[tuple[Read, frozenset[str], str]]:
    """The tables that were measured to have several rows for one of the owners', with that evidence."""
    if not owners:
        return
    by_owners, fixed = query.fixed_by(owners), query.fixed_in_a_group(aggregate, *owners)
    grains = _grains_with(aggregate.block, owners, fixed)
    for read in grains:
        if isinstance(read, Read) and read not in fixed:
            joined = _joined_columns(query, read, by_owners)
            evidence = _evidence_of_many(query, read, joined) if joined else ""
            if evidence and not is_narrowed(query, read, joined, fixed):
                yield read, frozenset(joined), evidence


def _grains_with(block: SelectBlock, owners: frozenset[Grain], fixed: Set[Hashable]) -> list[Grain]:
    """The rows that are joined with the owners': also inside a DISTINCT that is finer than they are."""
    if owners <= set(block.grains):
        return block.grains
    for grain in block.grains:
        if isinstance(grain, Summary) and grain not in fixed and owners <= set(grain.of):
            finer = {one.read for key in grain.keys if key.identity not in fixed for one in key.fields}
            return [each for each in grain.of if each in finer]
    return []


def _joined_columns(query: Query, read: Read, fixed: Set[Hashable]) -> set[str]:
    return {
        one.column
        for condition in query.conditions_of(read)
        if condition.is_join
        for one in condition.origins
        if one.read is read and one in fixed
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
    """Whether the repeats change nothing, or the query is about the rows that refer to a kind."""
    fixed = query.fixed_in_a_group(aggregate)
    is_one = all(
        each in fixed or (isinstance(each, Read) and is_named(query, each, fixed)) for each in owners
    )
    if is_one and (aggregate.function is not Function.SUM or aggregate.is_distinct):
        return True  # one row's average is itself, and counting its key is a way to count its children
    if len(owners) > 1 or not isinstance(owner := next(iter(owners)), Read):
        return False
    knowledge, table, grains = query.knowledge, owner.table, aggregate.block.grains
    if aggregate.is_distinct:
        return all((one.column,) in knowledge.keys(table) for one in aggregate.value.amounts)
    joins = [join for join in knowledge.joins_from(many.table) if join.to_table == table.ref]
    if not joins or owner not in grains:
        return False  # it is repeated by a sibling, not by its own children
    is_looked_up = grains.index(many) < grains.index(owner)  # the query starts from the children
    if not aggregate.value.amounts:
        return aggregate.function is Function.AVERAGE and is_looked_up
    has_time = any(column.kind.has_day for column in table.columns)
    is_event = has_time and any(join.to_table != table.ref for join in knowledge.joins_from(table))
    if aggregate.function is Function.COUNT:
        if any(
            one.read is owner for group in aggregate.groups for one in group.fields & aggregate.value.amounts
        ):
            return True  # how often each value occurs
        is_called_so = singular_words(table.name) <= alias_words(aggregate)
        return is_looked_up and (owner.is_optional or not (is_event or is_called_so))
    # A kind's figure is added to each row that refers to it, as a product's weight is to each order line.
    is_a_kind = (knowledge.rows_per_value(many.table, *joins[0].columns) or 0) >= _MUCH_USED
    owner_of_many = _whole_of(query, many)
    if not (is_looked_up and is_a_kind) or owner_of_many == table.ref:
        return False
    is_beside_its_own = any(one.read is many for one in aggregate.value.amounts) and not is_event
    is_plain = owner_of_many is not None or is_beside_its_own
    return is_plain and not any(_multipliers(query, aggregate, frozenset([many])))


def _whole_of(query: Query, read: Read) -> TableRef | None:
    """The parent of which its rows are the lines: it is named after that one, or its key starts with it."""
    table, joins = read.table, query.knowledge.joins_from(read.table)
    key = table.primary_key or query.knowledge.profile(table).key
    named = (j for j in joins if singular_words(j.to_table.rpartition(".")[2]) < singular_words(table.name))
    keyed = (j for j in joins if len(key) > len(j.columns) and key[: len(j.columns)] == j.columns)
    return next((join.to_table for join in (*keyed, *named)), None)
