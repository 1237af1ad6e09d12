"""A table's traps in the views and models that pass its rows on, where the columns may have other names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from reference_agent.catalog import Dialect, Origin, Table
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.lineage import ColumnRef
from reference_agent.catalog.shares import roughly
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.evidence.advice.counts import Counts
from reference_agent.evidence.claims.conditions import compared_with_literals
from reference_agent.evidence.privacy.columns import withheld_columns
from reference_agent.okf.markup import code
from reference_agent.sql.parsing import UnreadableSql, parse

# Those that one count can show to be still there. The others do not go by names, and are found again.
_COUNTABLE = (
    TrapKind.SOFT_DELETE,
    TrapKind.USUAL_FILTER,
    TrapKind.INHERITED_FILTER,
    TrapKind.VERSIONS,
    TrapKind.ROLLUP,
    TrapKind.PLACEHOLDER,
)


def in_reader(trap: Trap, source: Table, reader: Table, knowledge: Knowledge) -> Trap | None:
    """In the reader's names. None if a column that shows the trap does not come through as it is."""
    names = {
        name: new
        for name in (*trap.columns, *trap.key, *trap.amounts)
        if (new := _name_in(reader, source, name, knowledge))
    }
    amounts = tuple(names[name] for name in trap.amounts if name in names)
    if not trap.columns or not names.keys() >= {*trap.marks, *trap.key} or (trap.amounts and not amounts):
        return None
    dialect = knowledge.catalog.dialect
    return replace(
        trap,
        columns=tuple(names[name] for name in trap.columns if name in names),
        key=tuple(names[name] for name in trap.key),
        amounts=amounts,
        filter=_respelled(trap.filter, names, reader, dialect),
        expression=_respelled(trap.expression, names, reader, dialect),
    )


def quotes_private(condition: str, table: Table, knowledge: Knowledge) -> bool:
    """A person may write such a filter, and the tool may not copy it into another document."""
    compared = compared_with_literals(condition, table, knowledge.catalog.dialect)
    if not compared or knowledge.privacy.no_samples:
        return bool(compared)
    return not compared.isdisjoint(withheld_columns(table, knowledge.profile(table), knowledge.privacy))


def follow_inputs(own: Sequence[Trap], upstream: Sequence[Trap], counts: Counts) -> list[Trap]:
    """What is settled for an input holds for the table too. `upstream` is in the table's names."""
    traps = {trap.identity: trap for trap in own}
    for above in upstream:
        here = traps.get(above.identity)
        if here and above.suspected:
            traps[here.identity] = replace(here.doubted(above.doubt), carried_from=above.carried_from)
        elif here and not above.rests_on_data_alone:
            traps[here.identity] = here.witnessed(above.witness or above.origin)
        elif not here and not above.suspected:
            traps |= {new.identity: new for new in _measured(above, list(traps.values()), counts)}
    return list(traps.values())


def _measured(above: Trap, own: Sequence[Trap], counts: Counts) -> Iterator[Trap]:
    """The model may have left those rows out, or kept just them."""
    covered = {name for trap in own if trap.kind is above.kind or trap.kind.hides_rows for name in trap.marks}
    if above.kind not in _COUNTABLE or not above.filter or not covered.isdisjoint(above.marks):
        return
    where = f"{counts.bare(above.columns[0])} IS NOT NULL" if above.kind is TrapKind.PLACEHOLDER else ""
    if 0 < (share := counts.share_failing(above.filter, where) or 0) < 1:
        evidence = f"As in {code(above.carried_from)}, which it is made from; {roughly(share)} of its rows."
        witness = above.witness or (None if above.origin is Origin.DATA else above.origin)
        yield replace(above, evidence=evidence, origin=Origin.DATA, witness=witness)


def _name_in(reader: Table, source: Table, name: str, knowledge: Knowledge) -> str | None:
    if not (column := source.by_name.get(name)):
        return None
    links = knowledge.lineage.users(ColumnRef(source.ref, name))
    found = [
        new.name
        for link in links
        if link.is_same and link.to.table == reader.ref
        if (new := reader.by_name.get(link.to.column)) and new.kind is column.kind
    ]
    return name if name in found else next(iter(found), None)


def _respelled(sql: str, names: Mapping[str, str], reader: Table, dialect: Dialect) -> str:
    """Empty if it names another column of the row. Those of a subquery stay."""
    try:
        tree = exp.Paren(this=parse(sql, dialect))
    except UnreadableSql:
        return ""
    folded = {old.casefold(): new for old, new in names.items()}
    is_changed = False
    for node in [node for node in tree.find_all(exp.Column) if not node.find_ancestor(exp.Select)]:
        old = ".".join(part.name for part in node.parts)
        if not (new := folded.get(old.casefold())):
            return ""
        is_changed |= new != old
        node.replace(exp.var(dialect.dotted(reader.by_name[new].path)))
    return tree.this.sql(dialect.name, comments=False) if is_changed else sql
