"""A join that repeats or drops rows of an aggregate, where the bundle's figures cannot tell."""

from collections.abc import Iterator

from sqlglot import exp

from reference_agent.findings import Finding
from reference_agent.okf.markup import count
from reference_agent.querying.figures import difference
from reference_agent.querying.probes.parts import Probing, own_query, seen
from reference_agent.sql.checks.fan_out import may_repeat
from reference_agent.sql.flow.model import Aggregate, Function, Read
from reference_agent.sql.trees import clause_of


def multiplied_rows(probing: Probing) -> Iterator[Finding]:
    if probing.has("fan-out"):
        return
    sums = (
        each for each in probing.query.flow.aggregates if each.function in (Function.SUM, Function.AVERAGE)
    )
    for aggregate in [each for each in sums if may_repeat(probing.query, each)][:2]:
        if (counted := repeats(probing, aggregate)) and counted[0] > counted[1]:
            name = next(iter(aggregate.value.amounts)).read.table.name
            message = f"{probing.query.sql(aggregate.node)} takes rows of `{name}` more than once."
            effect = f"It takes {count(counted[0], 'row')} for {counted[1]:,}."
            yield seen("multiplied-rows", aggregate.node, message, "Aggregate before the join.", effect)
            return


def repeats(probing: Probing, aggregate: Aggregate) -> tuple[int, int] | None:
    """How many rows reach it, and how many of its table's rows those are. None if that cannot be asked."""
    owners = {one.read for one in aggregate.value.amounts}
    if len(owners) != 1 or aggregate.partition is not None:
        return None
    [owner], layout = owners, probing.layout
    key = probing.query.knowledge.profile(owner.table).key
    if not key or owner.node.parent_select is not aggregate.node.parent_select:
        return None
    names = [layout.qualified(layout.dialect.quote(name), owner.node) for name in key]
    rows = own_query(probing, aggregate.node, [f"COUNT({names[0]}) AS _n"], keeps_groups=True, groups=names)
    [(total, things)] = probing.answered.count(f"SELECT SUM(_n), COUNT(*) FROM ({rows}) AS _g WHERE _n > 0")
    return int(total or 0), int(things)


def dropped_rows(probing: Probing) -> Iterator[Finding]:
    """An inner join to a parent that nothing filters or groups by, which some rows lack."""
    query, layout = probing.query, probing.layout
    for aggregate in query.flow.aggregates:
        if aggregate.partition is not None or not aggregate.counts_repeats or aggregate.groups:
            continue
        for parent in (read for read in aggregate.reads[1:] if _is_only_looked_up(probing, aggregate, read)):
            join = clause_of(parent.node)
            assert isinstance(join, exp.Join)
            repair = layout.applied(layout.as_left_join(parent.node))
            if effect := difference(probing.answered.result, probing.run(repair)):
                message = f"The join to `{parent.table.name}` drops the rows that have none."
                yield seen("dropped-rows", join, message, "If they count, use LEFT JOIN.", effect, repair)
                return


def _is_only_looked_up(probing: Probing, aggregate: Aggregate, parent: Read) -> bool:
    query, join = probing.query, clause_of(parent.node)
    conditions = query.conditions_of(parent)
    is_inner = isinstance(join, exp.Join) and not join.side and bool(join.args.get("on"))
    if not is_inner or len(conditions) != 1 or any(one.read is parent for one in aggregate.value.fields):
        return False
    sides = [side.copied for side in conditions[0].sides if side.copied and side.copied.read is not parent]
    known = (
        each
        for child in sides
        for each in query.knowledge.joins_from(child.read.table)
        if each.to_table == parent.table.ref and each.columns == (child.column,)
    )
    return any(each.match != 1 or query.figures(sides[0]).null_share for each in known)
