"""Filters that a table needs, and that the query lacks."""

from collections.abc import Iterator
from functools import partial

from sqlglot import exp

from reference_agent.catalog import TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.layers import Layer
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.findings import Finding
from reference_agent.sql.checks.excluded import Effect, excluded_by
from reference_agent.sql.checks.query import Query, found_at, listed, with_evidence
from reference_agent.sql.flow.model import Fields, Function, Read, ReadColumn, merged
from reference_agent.sql.layout import Fix, Layout
from reference_agent.sql.partitions import any_partition

_INGESTION_TIME = ("_partitiontime", "_partitiondate")


def soft_delete(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.SOFT_DELETE):
        effect = _effect(query, read, trap)
        if effect is Effect.MIXED_IN:
            yield _lacking(
                read, trap, f"`{read.table.name}` keeps deleted rows, and the query takes them in."
            )
        elif effect is Effect.ALONE and not _wants_the_others_too(query, read, trap):
            message = f"The query takes only the deleted rows of `{read.table.name}`."
            others = f"use `{trap.filter}`" if trap.filter else "turn the test round"
            yield found_at(read.node, message, f"If it is meant for the others, {others}.")


def usual_filter(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.USUAL_FILTER):
        if _effect(query, read, trap) is Effect.MIXED_IN:
            message = f"`{read.table.name}` is nearly always read through a filter that the query lacks."
            yield _lacking(read, trap, message)


def inherited_filter(query: Query) -> Iterator[Finding]:
    """A query that is limited by the parent, or by a table made from it, is judged by that table's traps."""
    for read, trap in query.trapped(TrapKind.INHERITED_FILTER):
        fixed = query.fixed_by([])
        is_one_parent = bool(trap.columns) and read.fields(trap.columns) <= fixed
        if _only_stages(query, read, trap):
            continue
        if is_one_parent or read in fixed or _is_looked_up(query, read) or _gives_only_a_bound(query, read):
            continue
        others = {other.table.ref for other in _limiting(query, read, trap)}
        if trap.of in others or (
            others and others & {*reachable([TableRef(trap.of)], query.knowledge.lineage.readers)}
        ):
            continue
        message = f"The query takes in rows of `{read.table.name}` whose `{trap.of}` row is excluded."
        yield _lacking(read, trap, message)


def versions(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.VERSIONS):
        if _effect(query, read, trap) is Effect.MIXED_IN and not _wants_every_version(query, read, trap):
            entity = listed(trap.key) or "entity"
            message = f"`{read.table.name}` holds several versions of each {entity}, and the query takes all."
            remedy = f"{_add_filter(trap)[:-1]}, or take the version that was valid at the time."
            is_as_of = query.conditions_on(read.fields(trap.marks[:1]))  # then which is meant is a decision
            yield found_at(
                read.node,
                with_evidence(message, trap),
                remedy,
                fix=None if is_as_of else filter_fix(read, trap),
            )


def partition_filter(query: Query) -> Iterator[Finding]:
    if not any(table.partitioning for _, table in query.names.tables):
        return  # without tracing the query
    for read in query.flow.reads:
        table = read.table
        if table.partitioning and table.partitioning.filter_required:
            name = table.partitioning.column
            fields = read.fields(
                _INGESTION_TIME if name.lower() in _INGESTION_TIME else [name, *table.partitioning.others]
            )
            # The engine carries a filter across an equality, but a join alone prunes nothing.
            equal = {one for c in query.conditions_on(fields) for side in c.sides for one in side.fields}
            if all(condition.sides for condition in query.conditions_on(fields | equal)):
                example = query.knowledge.profile(table).example_filter
                example = example or any_partition(table, query.knowledge.catalog.dialect)
                message = f"{table.sql_name} requires a partition filter."
                yield found_at(read.node, message, f"Add WHERE {example}.")


def filter_fix(read: Read, trap: Trap) -> Fix | None:
    return partial(Layout.add_filter, table=read.node, condition=trap.filter) if trap.filter else None


def _lacking(read: Read, trap: Trap, message: str) -> Finding:
    return found_at(read.node, with_evidence(message, trap), _add_filter(trap), fix=filter_fix(read, trap))


def _effect(query: Query, read: Read, trap: Trap) -> Effect:
    """Of the rows that the trap's filter leaves out."""

    def on(each: Read) -> Effect:
        effects = {excluded.effect() for excluded in excluded_by(query, each, trap)}
        return next((effect for effect in (Effect.ALONE, Effect.MIXED_IN) if effect in effects), Effect.NONE)

    if (effect := on(read)) is not Effect.MIXED_IN or _only_stages(query, read, trap):
        return Effect.NONE if effect is Effect.MIXED_IN else effect
    if read in query.fixed_by([]) or _is_looked_up(query, read) or _gives_only_a_bound(query, read):
        return Effect.NONE  # the first is one row, picked by its key
    return effect if all(on(twin) is effect for twin in _same_rows(query, read)) else Effect.NONE


def _only_stages(query: Query, read: Read, trap: Trap) -> bool:
    """Whether it passes on the rows of a raw or staged table with their marks, for a later step to filter."""
    flow = query.flow
    is_early = query.knowledge.layers.get(read.table.ref) in (Layer.SOURCE, Layer.STAGING)
    return is_early and flow.listed[:1] == [read] and read.fields(trap.marks) <= flow.shown


def _wants_the_others_too(query: Query, read: Read, trap: Trap) -> bool:
    """As where it sets the deleted rows beside all, or lists them in order to leave them out."""
    is_negated = read.node.find_ancestor(exp.Not, exp.Except) is not None or read.is_optional
    return is_negated or query.is_read_twice(read)


def _limiting(query: Query, read: Read, trap: Trap) -> set[Read]:
    """The uses of tables in which its rows must find a partner, by the trap's columns or through others."""

    def partners(column: ReadColumn) -> Iterator[ReadColumn]:
        for condition in query.conditions_on(frozenset([column])):
            others = {one for one in condition.value.fields if one.read is not column.read}
            # A test in WHERE undoes an outer join.
            tested = (c for one in others for c in query.conditions_of(one.read) if not c.is_in_outer_join)
            if column.read not in condition.spares or any(tested):
                yield from others

    return {column.read for column in reachable(read.fields(trap.columns), partners)} - {read}


def _same_rows(query: Query, read: Read) -> list[Read]:
    """The other uses of its table that a condition ties it to by one and the same column."""
    found = []
    for condition in query.conditions_of(read):
        origins = condition.origins
        if len(origins) == 2 and len({(one.read.table.ref, one.column) for one in origins}) == 1:
            found += [one.read for one in origins if one.read is not read]
    return found


def _is_looked_up(query: Query, read: Read) -> bool:
    """Whether a LEFT JOIN takes at most one of its rows for a label, which changes no other row."""
    measured = (one.read for each in query.flow.aggregates for one in each.value.fields)
    if not read.is_optional or read in measured or not all(each.sides for each in query.conditions_of(read)):
        return False
    return _is_joined_by_its_key(query, read)


def _is_joined_by_its_key(query: Query, read: Read) -> bool:
    earlier = query.flow.reads[: query.flow.reads.index(read)]
    return bool(earlier) and read in query.fixed_by(earlier)


def _gives_only_a_bound(query: Query, read: Read) -> bool:
    """As in `WHERE day = (SELECT MAX(day) FROM t)`, where the outer use of the table is judged."""
    blocks = {each.block for each in query.aggregates_of(read) if each.reads == [read]}
    extremes = (each.function.is_extreme for b in blocks for each in b.aggregates)
    return query.is_read_twice(read) and bool(blocks) and query.flow.result not in blocks and all(extremes)


def _wants_every_version(query: Query, read: Read, trap: Trap) -> bool:
    flow, entity = query.flow, read.fields(trap.key)
    if query.is_thinned(read) or _is_joined_by_its_key(query, read):
        return True
    start = read.fields(trap.marks[:1])
    tests = (test for column in start for test in query.tests_on(column))
    if any(test.operator in ("=", ">", ">=") for test in tests) or read.fields(trap.marks[:2]) & _aggregated(
        query, read
    ):
        return True  # it asks when things changed, or for the first or last version
    if read in flow.listed and start & flow.named:
        return True
    others = [other for other in flow.reads if other is not read]
    if others and read in query.fixed_by(others):
        return True  # the other tables name a version, not an entity
    aggregates = [each for each in flow.aggregates if read in each.reads]
    if read in flow.listed:
        return bool(entity and entity <= query.fixed_by([]) and read.fields(trap.columns) & flow.shown)
    counts_entities = any(each.is_distinct and each.value.fields & entity for each in aggregates)
    if all(one in entity for one in flow.used if one.read is read) and (
        counts_entities or not any(each.counts_repeats for each in aggregates)
    ):
        return True  # it asks only which entities there are, or sets their number beside that of the rows
    # Counting or listing each entity's own versions is a question about its history.
    return bool(entity and aggregates) and all(
        entity <= (fixed := query.fixed_in_a_group(each))
        and each.function not in (Function.SUM, Function.AVERAGE)
        and all(grain is read or grain in fixed for grain in each.block.grains)
        for each in aggregates
    )


def _aggregated(query: Query, read: Read) -> Fields:
    aggregates = query.aggregates_of(read)
    groups = merged(value for each in aggregates for value in each.groups)
    return groups.fields | merged(each.value for each in aggregates).amounts


def _add_filter(trap: Trap) -> str:
    return f"Add `{trap.filter}`." if trap.filter else f"Filter on {listed(trap.columns, ' and ')}."
