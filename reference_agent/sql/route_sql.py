"""A route as SQL and in words, strung together from pieces. The viewer gets the same pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from reference_agent.catalog import Join, TableRef
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.routes import Step, StepOverlap, may_find_nothing, overlap_of, single_row_traps
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.errors import UsageError
from reference_agent.okf.markup import percent
from reference_agent.sql.joins import aliases, on_clause, reach
from reference_agent.sql.layout import bracketed
from reference_agent.sql.metrics.rows import filtered, own_traps, parent_traps

_MAY_FIND_NOTHING = "Few rows take part in some of these joins, so together they may return no rows."
_FEW = 0.5  # of the parents


@dataclass(frozen=True)
class Piece:
    """Of one step."""

    start: str  # the FROM clause, if it is the first
    unnests: str  # what must follow its first table
    join: str
    filters: list[str]
    waived: list[str]  # filters that it makes wrong or needless, whichever step has them
    ending: str  # what the query must end in
    table: str  # where it ends
    columns: str  # the child's
    warnings: list[str]
    after_parent: str  # a further warning, if the step before it went up to a parent
    is_up: bool
    overlap: StepOverlap


class Pieces:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._catalog = knowledge, knowledge.catalog
        self._item = cache(self._filtered)

    def of(self, step: Step) -> Piece:
        knowledge, catalog, join, way = self._knowledge, self._catalog, step.join, step.directed
        tables = [catalog.by_ref[ref] for ref in (way.table, way.to_table)]
        # Beside all its namesakes, a table has the same alias on every route.
        beside = {
            t.ref for each in tables for t in catalog.namesakes(each) if not knowledge.deprecated.get(t.ref)
        }
        applied = [self._child_traps(join), self._parent_traps(join)][:: 1 if step.forward else -1]
        items, unnests, filters, waived, warnings = (list[str]() for _ in range(5))
        ends = zip(tables, aliases(way, catalog, beside), (way.columns, way.to_columns), applied, strict=True)
        for table, alias, columns, traps in ends:
            item, own, problems = self._item(table.ref, alias, tuple(traps))
            _, usual, _ = self._item(table.ref, alias, tuple(own_traps(knowledge, table.ref)))
            items.append(item)
            unnests.append(reach(table, columns, catalog.dialect, alias)[1])
            filters += own
            waived += (each for each in usual if each not in own)
            warnings += problems
        if join.match is None:
            warnings.append(f"The join of `{join.table}` to `{join.to_table}` has not been measured.")
        if step.cardinality.endswith("many") and not {*single_row_traps(knowledge, way)} & {*applied[1]}:
            warnings.append(
                f"A row of `{way.table}` can have several of `{way.to_table}`: take care with sums."
            )
        joined = f"({items[1]}{unnests[1]})" if unnests[1] else items[1]
        shared = f"Rows are paired only because they have the same `{way.table}` row."
        if (share := join.parent_share or 1) < _FEW:
            shared += f" Only {percent(share)} of those are in `{way.to_table}`, so there may be no rows."
        return Piece(
            start=f"FROM {items[0]}",
            unnests=unnests[0],
            join=f"JOIN {joined}\n  ON {on_clause(way, catalog, beside)}",
            filters=filters,
            waived=waived,
            ending=tables[0].ending or tables[1].ending,
            table=way.to_table,
            columns=f"{join.table}.{', '.join(join.columns)}",
            warnings=warnings,
            after_parent="" if step.forward else shared,
            is_up=step.forward,
            overlap=overlap_of(knowledge, step),
        )

    def _child_traps(self, join: Join) -> list[Trap]:
        """Less a filter that it inherits by this very join: the parent has that."""
        inherited = (TrapKind.INHERITED_FILTER, join.to_table, join.columns)
        return [t for t in own_traps(self._knowledge, join.table) if (t.kind, t.of, t.columns) != inherited]

    def _parent_traps(self, join: Join) -> list[Trap]:
        """With its duplicates in any case, since a table stands in FROM once for both of its steps."""
        duplicates = (t for t in own_traps(self._knowledge, join.to_table) if t.kind is TrapKind.DUPLICATES)
        return list(dict.fromkeys([*duplicates, *parent_traps(self._knowledge, join)]))

    def _filtered(
        self, ref: TableRef, alias: str, traps: tuple[Trap, ...]
    ) -> tuple[str, list[str], list[str]]:
        """What stands in FROM, the conditions on it, and why any trap is not applied."""
        table, usable, problems = self._catalog.by_ref[ref], [], []
        for trap in traps:
            try:
                filtered(self._knowledge, table, [trap], f"{alias}.")
                usable.append(trap)
            except UsageError as error:
                problems.append(str(error))
        relation, conditions = filtered(self._knowledge, table, usable, f"{alias}.")
        return table.in_from(alias, relation), list(map(bracketed, conditions)), problems


def sql_of(pieces: Sequence[Piece]) -> str:
    sql = f"SELECT *\n{pieces[0].start}"
    for piece in pieces:
        sql += f"{'' if piece.unnests in sql else piece.unnests}\n{piece.join}"
    waived = {each for piece in pieces for each in piece.waived}
    filters = dict.fromkeys(each for piece in pieces for each in piece.filters if each not in waived)
    sql += "\nWHERE " + "\n  AND ".join(filters) if filters else ""
    return sql + next((f"\n{piece.ending}" for piece in pieces if piece.ending), "")


def words_of(pieces: Sequence[Piece]) -> str:
    through = ", ".join(piece.table for piece in pieces[:-1])
    by = ", then ".join(piece.columns for piece in pieces)
    return f"Through {through}: by {by}" if through else f"Directly: by {by}"


def warnings_of(pieces: Sequence[Piece]) -> list[str]:
    shared = (piece.after_parent for last, piece in pairwise(pieces) if last.is_up)
    is_thin = may_find_nothing(piece.overlap for piece in pieces)
    own = (each for piece in pieces for each in piece.warnings)
    return list(dict.fromkeys(filter(None, [_MAY_FIND_NOTHING * is_thin, *shared, *own])))
