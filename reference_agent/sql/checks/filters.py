"""Filters that a table needs, and that the query lacks."""

from collections.abc import Iterator

from sqlglot import exp

from reference_agent.catalog import TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.catalog.words import words
from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at, listed, with_evidence
from reference_agent.sql.flow.model import Function, Read
from reference_agent.sql.parsing import UnreadableSql, conjuncts, parse
from reference_agent.sql.partitions import any_partition

_INGESTION_TIME = ("_partitiontime", "_partitiondate")


def soft_delete(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.SOFT_DELETE):
        if _lacks_filter(query, read, _with_namesakes(read, _columns_of(query, trap))):
            message = f"`{read.table.name}` keeps deleted rows, and the query takes them in."
            yield found_at(read.node, with_evidence(message, trap), _add_filter(trap))


def usual_filter(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.USUAL_FILTER):
        if any(_lacks_filter(query, read, part) for part in _parts_of(query, trap) or [set(trap.columns)]):
            message = f"`{read.table.name}` is nearly always read through a filter that the query lacks."
            yield found_at(read.node, with_evidence(message, trap), _add_filter(trap))


def inherited_filter(query: Query) -> Iterator[Finding]:
    """A query that reads the parent, or a table made from it, is judged by that table's own traps."""
    for read, trap in query.trapped(TrapKind.INHERITED_FILTER):
        others = {other.table.ref for other in query.flow.reads} - {read.table.ref}
        fixed = query.fixed_by([])
        is_one_parent = bool(trap.columns) and read.fields(trap.columns) <= fixed
        if trap.of in others or is_one_parent or read in fixed or _is_looked_up(query, read):
            continue
        made = reachable([TableRef(trap.of)], query.knowledge.lineage.readers) if others else []
        if others.isdisjoint(made) and not _gives_only_a_bound(query, read):
            message = f"The query takes in rows of `{read.table.name}` whose `{trap.of}` row is excluded."
            yield found_at(read.node, with_evidence(message, trap), _add_filter(trap))


def versions(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.VERSIONS):
        is_unfiltered = _lacks_filter(query, read, _columns_of(query, trap))
        if is_unfiltered and not _wants_every_version(query, read, trap):
            entity = listed(trap.key) or "entity"
            message = f"`{read.table.name}` holds several versions of each {entity}, and the query takes all."
            remedy = f"{_add_filter(trap)[:-1]}, or take the version that was valid at the time."
            yield found_at(read.node, with_evidence(message, trap), remedy)


def partition_filter(query: Query) -> Iterator[Finding]:
    for read in query.flow.reads:
        table = read.table
        if table.partitioning and table.partitioning.filter_required:
            name = table.partitioning.column
            fields = read.fields(_INGESTION_TIME if name.lower() in _INGESTION_TIME else [name])
            # The engine carries a filter across an equality, but a join alone prunes nothing.
            equal = {one for c in query.conditions_on(fields) for side in c.sides for one in side.fields}
            if all(condition.sides for condition in query.conditions_on(fields | equal)):
                example = query.knowledge.profile(table).example_filter
                example = example or any_partition(table, query.knowledge.catalog.dialect)
                message = f"{table.sql_name} requires a partition filter."
                yield found_at(read.node, message, f"Add WHERE {example}.")


def _lacks_filter(query: Query, read: Read, columns: set[str]) -> bool:
    """A query that names one of the columns has thought of the trap, whatever it does with it."""
    if not columns or any(each.fields(columns) & query.flow.used for each in _same_rows(query, read)):
        return False
    if read in query.fixed_by([]):
        return False  # one row, picked by its key
    return not (_is_looked_up(query, read) or _gives_only_a_bound(query, read))


def _same_rows(query: Query, read: Read) -> list[Read]:
    """It, and the other uses of its table that a condition ties it to by one and the same column."""
    found = [read]
    for condition in query.conditions_of(read):
        origins = [side.origin for side in condition.sides if side.origin]
        if len(origins) == 2 and len({(one.read.table.ref, one.column) for one in origins}) == 1:
            found += [one.read for one in origins]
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
    blocks = {each.block for each in query.flow.aggregates if each.reads == [read]}
    has_twin = any(other.table is read.table and other is not read for other in query.flow.reads)
    extremes = (each.function.is_extreme for b in blocks for each in b.aggregates)
    return has_twin and bool(blocks) and query.flow.result not in blocks and all(extremes)


def _wants_every_version(query: Query, read: Read, trap: Trap) -> bool:
    flow, entity = query.flow, read.fields(trap.key)
    if query.is_thinned(read) or _is_joined_by_its_key(query, read):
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


def _parts_of(query: Query, trap: Trap) -> list[set[str]]:
    """The columns of each of the filter's conditions."""
    try:
        tree = parse(trap.filter, query.knowledge.catalog.dialect)
    except UnreadableSql:
        return []
    true_names = {name.lower(): name for name in trap.columns}

    def true_name(column: exp.Column) -> str:
        path = ".".join(part.name for part in column.parts)  # a nested field, or a name after its table
        return true_names.get(path.lower()) or true_names.get(column.name.lower(), column.name)

    return [set(map(true_name, part.find_all(exp.Column))) for part in conjuncts(tree)]


def _columns_of(query: Query, trap: Trap) -> set[str]:
    return set(trap.columns) - set(trap.key) or set().union(*_parts_of(query, trap))


def _with_namesakes(read: Read, marks: set[str]) -> set[str]:
    """A table with `deleted_at` often has `is_deleted` too, and either will do."""
    telling = {max(words(name), key=len, default="") for name in marks}
    return marks | {name for name in read.table.by_name if max(words(name), key=len, default="") in telling}


def _add_filter(trap: Trap) -> str:
    return f"Add `{trap.filter}`." if trap.filter else f"Filter on {listed(trap.columns, ' and ')}."
