"""The filter that a table needs because its parent has one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from reference_agent.catalog import Join, Origin, Table
from reference_agent.catalog.claims import FilteredThrough
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.shares import roughly
from reference_agent.catalog.traps import Trap, TrapKind, row_filter
from reference_agent.evidence.advice.carrying import quotes_private
from reference_agent.evidence.advice.counts import Counts
from reference_agent.evidence.advice.parts import is_part
from reference_agent.evidence.advice.team_sql import TeamSql
from reference_agent.evidence.advice.witnesses import judged
from reference_agent.evidence.traps.subject import Subject
from reference_agent.okf.markup import code
from reference_agent.sql.conditions import BadCondition, bound_column, bound_columns, condition_tree, equated
from reference_agent.sql.partitions import any_partition
from reference_agent.sql.trees import conjuncts

_LOWEST_MATCH_OF_A_GUESS = 0.9
_LONGEST_FILTER = 2_000  # characters; each step up to a further parent adds a subquery


def excluding_parents(table: Table, knowledge: Knowledge) -> Iterator[tuple[Join, list[Trap]]]:
    """The joins that lead to one row of a table which leaves things out, each with those traps."""
    for join in knowledge.joins_from(table):
        traps = knowledge.traps.get(join.to_table, ())
        excluding = [
            trap
            for trap in traps
            if trap.kind.excludes_things and trap.filter
            if not quotes_private(trap.filter, knowledge.catalog.by_ref[join.to_table], knowledge)
        ]
        if excluding and _is_sound(join, knowledge) and all(trap.of != table.ref for trap in excluding):
            yield join, excluding


def _is_sound(join: Join, knowledge: Knowledge) -> bool:
    """Rows are left out on its word, so a guess must lead to the parent's key, and nearly always match."""
    if not join.match or join.multiplies_rows or join.to_table == join.table:
        return False
    if join.origin not in (Origin.DATA, Origin.MODEL):
        return True
    parent = knowledge.catalog.by_ref[join.to_table]
    is_to_its_key = {*join.to_columns} in ({*parent.primary_key}, {*knowledge.profile(parent).key})
    return is_to_its_key and join.match >= _LOWEST_MATCH_OF_A_GUESS


def inherited_filters(table: Table, own: Sequence[Trap], team: TeamSql, counts: Counts) -> Iterator[Trap]:
    """`own` has the table's other traps, whose filters may leave those rows out already."""
    knowledge = team.knowledge
    taken = {trap.columns for trap in own if trap.kind is TrapKind.INHERITED_FILTER}
    for join, excluding in excluding_parents(table, knowledge):
        if join.columns in taken or not (trap := _wanted(table, join, excluding, team, counts)):
            continue
        share = counts.share_failing(trap.filter, row_filter("", (t for t in own if not t.suspected)))
        if share and share < 1:
            taken.add(join.columns)
            amount = roughly(share).capitalize()
            evidence = f"{amount} of the rows belong to rows that {code(join.to_table)} leaves out."
            yield replace(trap, evidence=evidence)


def _wanted(table: Table, join: Join, excluding: list[Trap], team: TeamSql, counts: Counts) -> Trap | None:
    """All of the parent's filters for its parts. For other rows, those that the team's queries pass on."""
    knowledge = team.knowledge
    parent = knowledge.catalog.by_ref[join.to_table]
    if not (whole := _trap(table, join, excluding, knowledge)):
        return None
    is_a_part = any(trap.kind is TrapKind.INHERITED_FILTER for trap in excluding)
    witnesses = {trap: _witness(table, join, trap, team) for trap in excluding}
    by = next(filter(None, witnesses.values()), None)
    if is_part(_subject(table, knowledge), join, _subject(parent, knowledge), is_a_part, counts):
        return whole.witnessed(by) if by else judged(whole, table, team)
    some = _trap(table, join, [trap for trap in excluding if witnesses[trap]], knowledge) if by else None
    return some.witnessed(by) if some and by else None


def _witness(table: Table, join: Join, of_parent: Trap, team: TeamSql) -> Origin | None:
    marks = {*of_parent.columns}
    for checked in team.knowledge.claims.get(table.ref, ()):
        said = checked.claim.statement
        if (
            isinstance(said, FilteredThrough)
            and said.to_table == join.to_table
            and marks & {*said.to_columns}
        ):
            return checked.claim.origin
    parent = team.knowledge.catalog.by_ref[join.to_table]
    sought = f"EXISTS (SELECT 1 FROM {parent.sql_name} WHERE {of_parent.filter})"  # in the team's queries
    return judged(Trap(TrapKind.INHERITED_FILTER, join.columns, sought, parent.ref), table, team).witness


def _subject(table: Table, knowledge: Knowledge) -> Subject:
    joins = knowledge.joins.get(table.ref, ())
    return Subject(table, knowledge.profile(table), knowledge.catalog.dialect, "", joins)


def _trap(table: Table, join: Join, excluding: Sequence[Trap], knowledge: Knowledge) -> Trap | None:
    """Its filter names no table of the outer query, so it holds under any alias."""
    dialect, parent = knowledge.catalog.dialect, knowledge.catalog.by_ref[join.to_table]
    if parent.shards or not (sides := _sides(table, join, parent, knowledge)):
        return None
    ours, theirs = sides
    value = ours[0] if len(ours) == 1 else f"({', '.join(ours)})"
    as_one = "AS STRUCT " if len(theirs) > 1 and dialect.has_value_tables else ""
    select = f"SELECT {as_one}{', '.join(theirs)} FROM {parent.in_from()} WHERE"
    required = any_partition(parent, dialect)
    has_nulls = any(knowledge.figures(table, name).null_share != 0 for name in join.columns)
    if join.match == 1 and not (has_nulls or join.scope):
        condition = f"{value} IN ({select} {row_filter(required, excluding)})"
    else:  # a row without a parent belongs to no excluded one
        tests = [
            required,
            dialect.is_not_true(f"({row_filter('', excluding)})"),
            *(f"{t} IS NOT NULL" for t in theirs),
        ]
        condition = f"{value} NOT IN ({select} {' AND '.join(filter(None, tests))})"
        if has_nulls:
            condition = f"({' OR '.join([*(f'{each} IS NULL' for each in ours), condition])})"
    if len(condition) > _LONGEST_FILTER:
        return None
    return Trap(TrapKind.INHERITED_FILTER, join.columns, condition, parent.ref)


def _sides(
    table: Table, join: Join, parent: Table, knowledge: Knowledge
) -> tuple[list[str], list[str]] | None:
    """What the join equates, with bare names: in the child, and in the parent. None if it does more."""
    catalog, dialect = knowledge.catalog, knowledge.catalog.dialect
    ends = [
        [each.by_name[n] for n in names] for each, names in ((table, join.columns), (parent, join.to_columns))
    ]
    if any(table.arrays_around(c) for c in ends[0]) or any(parent.arrays_around(c) for c in ends[1]):
        return None
    if not join.on:
        return [dialect.dotted(c.path) for c in ends[0]], [dialect.dotted(c.path) for c in ends[1]]

    def bare(node: exp.Expr) -> exp.Expr:
        is_column = isinstance(node, exp.Column)
        return exp.var(dialect.dotted(bound_column(node).column.path)) if is_column else node

    try:
        tree, child = condition_tree(join, catalog)
    except BadCondition:
        return None
    ours, theirs = list[str](), list[str]()
    for pair in map(equated, conjuncts(tree)):
        if not pair:
            return None
        for side in pair:
            found = ours if bound_columns(side)[0].alias == child else theirs
            found.append(side.transform(bare).sql(dialect.name, comments=False))
    return ours, theirs
