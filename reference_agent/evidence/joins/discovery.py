"""Find the declared and the inferred joins of a dataset."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

from reference_agent.catalog import Catalog, Join, Profile, Table, TableRef
from reference_agent.engines.protocol import Source
from reference_agent.evidence.joins.candidates import Candidate, candidates_for, composite_candidates
from reference_agent.evidence.joins.clues import Clue
from reference_agent.evidence.joins.overlap import FAILED, OVER_BUDGET, measure, measure_join
from reference_agent.evidence.joins.parents import Parents
from reference_agent.evidence.joins.sides import End, Side
from reference_agent.evidence.joins.verdicts import holds

# A column, and the parents that it may refer to, likeliest first.
Question = tuple[End, list[Candidate]]


def find_joins(
    source: Source,
    catalog: Catalog,
    profiles: Mapping[TableRef, Profile],
    changed: Collection[TableRef],
    on_skipped: Callable[[Join], None] | None = None,
) -> list[Join]:
    """The joins among the profiled tables that touch a changed one.

    A suspected join that is over budget, or whose query fails, goes to `on_skipped` instead.
    """
    changed = frozenset(changed)
    if not changed:
        return []
    sides = [Side(table, profiles[table.ref]) for table in catalog.tables if table.ref in profiles]
    declared = _declared(sides)
    with ThreadPoolExecutor(catalog.dialect.queries_at_once) as pool:
        # Declared joins go first, so that guesses do not spend their share of the byte budget.
        due = [join for join in declared if _touches(join, changed)]
        joins = list(pool.map(partial(measure_join, source, catalog, profiles), due))
        answer = partial(_answer, source, catalog, profiles, changed)
        for join in filter(None, pool.map(answer, _questions(sides, declared))):
            if not join.unmeasured:
                joins.append(join)
            elif on_skipped:
                on_skipped(join)
    return sorted(joins, key=lambda join: join.identity)


def _declared(sides: Sequence[Side]) -> list[Join]:
    chosen = {side.table.ref for side in sides}
    joins = (
        Join(side.table.ref, key.columns, key.to_table, key.to_columns, "declared")
        for side in sides
        for key in side.table.foreign_keys
        if key.to_table in chosen and len(key.columns) == len(key.to_columns)
    )
    return list({join.identity: join for join in joins}.values())


def _questions(sides: Sequence[Side], declared: Sequence[Join]) -> Iterator[Question]:
    """These do not depend on what changed, so that a night's joins agree with those of a fresh run."""
    known = {join.identity for join in declared}
    settled = {(side.table.ref, key.columns) for side in sides for key in side.table.foreign_keys}
    chosen = {side.table.ref for side in sides}
    readable = [side for side in sides if not side.profile.failed or side.profile.columns]
    # A view repeats the joins of the tables that it reads, so such views are joined only to each other.
    views = [side for side in readable if _is_derived(side.table, chosen)]
    tables = [side for side in readable if not _is_derived(side.table, chosen)]
    for layer in (tables, views):
        parents = Parents(layer)
        for side in (side for side in layer if side.profile.measured_rows != 0):
            ends = [end for end in side.ends.values() if (side.table.ref, (end.column.name,)) not in settled]
            questions = [(end, candidates_for(end, parents)) for end in ends]
            questions += [
                (side.ends[candidate.join.columns[0]], [candidate])
                for candidate in composite_candidates(side, parents)
                if candidate.join.identity not in known
            ]
            if layer is views:
                questions = [(end, _between_views(end, found)) for end, found in questions]
            yield from _without_copied_attributes(side, questions)


def _is_derived(table: Table, chosen: set[TableRef]) -> bool:
    """A view whose inputs are unknown is taken to read this dataset."""
    return table.kind.endswith("view") and not (table.inputs and chosen.isdisjoint(table.inputs))


def _between_views(child: End, candidates: list[Candidate]) -> list[Candidate]:
    return [
        candidate
        for candidate in candidates
        if candidate.clue is Clue.NAME
        and candidate.parent.is_own_identifier
        and candidate.join.to_table not in child.side.table.inputs
        and child.side.table.ref not in candidate.parent.side.table.inputs
    ]


def _without_copied_attributes(side: Side, questions: list[Question]) -> Iterator[Question]:
    """Beside a `product_id`, a `sku` is a copy of the product's, not a second way to it."""
    linked = {key.to_table for key in side.table.foreign_keys}
    linked |= {found[0].join.to_table for _, found in questions if found and found[0].is_plain_reference}
    for end, found in questions:
        kept = [
            c for c in found if c.parent.column.name in c.parent.side.key or c.join.to_table not in linked
        ]
        if kept:
            yield end, kept


def _answer(
    source: Source,
    catalog: Catalog,
    profiles: Mapping[TableRef, Profile],
    changed: frozenset[TableRef],
    question: Question,
) -> Join | None:
    """The join that holds, else the likeliest that could not be tested."""
    child, candidates = question
    measured = cache(partial(measure, source, catalog, profiles))

    def best(rivals: Sequence[Candidate]) -> Join | None:
        open_or_held = []
        for candidate in rivals:
            join, overlap = measured(candidate.join)
            if join.unmeasured in (FAILED, OVER_BUDGET) or holds(candidate.clue, overlap, child):
                open_or_held.append(join)
                if candidate.clue is not Clue.VALUES or join.match == 1:
                    break
        return max(open_or_held, key=lambda join: join.match or 0, default=None)

    join = best([candidate for candidate in candidates if _touches(candidate.join, changed)])
    # Two unchanged tables cost a query only if the name points at one and a changed one fits too.
    join = join and best([c for c in candidates if c.clue is not Clue.VALUES or _touches(c.join, changed)])
    return join if join and _touches(join, changed) else None


def _touches(join: Join, changed: frozenset[TableRef]) -> bool:
    return join.table in changed or join.to_table in changed
