"""The way from one table to another over the joins that a bundle records."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import chain, islice, pairwise

from reference_agent.catalog import Catalog, Join, Table, TableRef
from reference_agent.catalog.graphs import ways
from reference_agent.documents.joins import join_text
from reference_agent.documents.reading.view import BundleView
from reference_agent.documents.tables.layers import depth_of
from reference_agent.errors import UsageError
from reference_agent.okf.markup import percent, some
from reference_agent.retrieval.replies import quoted
from reference_agent.sql.joins import aliases, join_clause, on_clause, reach, required_filters

# Added to the cost of a step, which is 1. Going up to a parent and down to another of its children pairs
# unrelated rows, so a longer way is often the one meant.
_VIA_SHARED_PARENT = 2.5
_UNMEASURED = 0.5
_A_LAYER_DOWN = 0.75  # for each layer between the marts and a table that a step reaches
_MAX_STEPS = 200
_MAX_WAYS = 5000


@dataclass(frozen=True)
class Step:
    join: Join
    concept_id: str  # of the join's document
    forward: bool = True  # from child to parent

    @property
    def directed(self) -> Join:
        """The join, starting at the table that the path has reached."""
        join = self.join
        if self.forward:
            return join
        return replace(
            join, table=join.to_table, columns=join.to_columns, to_table=join.table, to_columns=join.columns
        )

    @property
    def cardinality(self) -> str:
        words = (self.join.cardinality or "").split("-")
        return "-".join(words if self.forward else reversed(words))


def join_path(view: BundleView, from_table: str, to_table: str) -> str:
    """The SQL and evidence of the cheapest way between two tables, or a sentence that there is none."""
    catalog, start, goal = _two_tables(view, from_table, to_table)
    joins = [
        Step(found.join, found.concept_id)
        for found in view.joins
        if found.catalog is catalog
        and found.join.columns
        and view.live_id(catalog, found.join.table)
        and view.live_id(catalog, found.join.to_table)
    ]
    depths = {ref: depth_of(view.concepts[concept_id]) for ref, concept_id in catalog.ids.items()}
    if not (path := _shortest_path(joins, start, goal, depths)):
        return f"The bundle records no joins that lead from {start} to {goal}. Their concepts may say more."
    return _explain(path, joins, catalog)


def _two_tables(view: BundleView, first: str, second: str) -> tuple[Catalog, TableRef, TableRef]:
    """Each is given by its ref, its concept's id or its name in SQL."""
    found = [
        (catalog, one.ref, other.ref)
        for catalog in view.catalogs
        if (one := _meant(view, catalog, first)) and (other := _meant(view, catalog, second))
    ]
    if len(found) == 1:
        return found[0]
    ids = [concept_id for catalog in view.catalogs for concept_id in catalog.by_id]
    for name in (first, second):
        meant = [c.ids[t.ref] for c in view.catalogs for t in c.in_sql([name], str.casefold)]
        if len(meant) > 1 and sum(bool(_meant(view, c, name)) for c in view.catalogs) != 1:
            raise UsageError(f"Several tables are called {quoted(name)}. Give an id: {some(meant, 8)}.")
        if not any(_meant(view, catalog, name) for catalog in view.catalogs):
            refs = [ref for catalog in view.catalogs for ref in catalog.ids]
            near = get_close_matches(name[:200], ids if "/" in name else refs, n=3)
            advice = f"Did you mean {' or '.join(near)}?" if near else "Search for it first."
            raise UsageError(f"The bundle describes no table {quoted(name)}. {advice}")
    raise UsageError(f"{quoted(first)} and {quoted(second)} are not in one bundle. Give two ids of one.")


def _meant(view: BundleView, catalog: Catalog, name: str) -> Table | None:
    """Of several tables with a name, it is the one of the highest layer."""
    if table := catalog.find(name):
        return table
    depths = {
        t.ref: depth_of(view.concepts[catalog.ids[t.ref]]) for t in catalog.in_sql([name], str.casefold)
    }
    highest = [ref for ref, depth in depths.items() if depth == min(depths.values())]
    return catalog.by_ref[highest[0]] if len(highest) == 1 else None


def _shortest_path(
    joins: Sequence[Step], start: TableRef, goal: TableRef, depths: Mapping[TableRef, int]
) -> list[Step] | None:
    best: dict[TableRef, dict[TableRef, Step]] = defaultdict(dict)
    for step in sorted(_both_ways(joins), key=lambda step: _cost([step])):
        best[step.directed.table].setdefault(step.directed.to_table, step)
    if start == goal:  # a self-join is one step
        return [best[start][goal]] if goal in best[start] else None
    found = ways(start, [goal], lambda table: set(best[table]), _MAX_STEPS, detour=3)
    paths = ([best[here][there] for here, there in pairwise(way)] for way in islice(found, _MAX_WAYS))

    def cost(path: Sequence[Step]) -> float:
        level = min(depths[start], depths[goal])  # between two sources, a third costs no more
        return _cost(path) + _A_LAYER_DOWN * sum(max(depths[s.directed.to_table] - level, 0) for s in path)

    return min(paths, key=cost, default=None)


def _cost(path: Sequence[Step]) -> float:
    doubts = (_UNMEASURED if step.join.match is None else (1 - step.join.match) / 2 for step in path)
    turns = list(pairwise(step.cardinality for step in path)).count(("many-to-one", "one-to-many"))
    return len(path) + sum(doubts) + _VIA_SHARED_PARENT * turns


def _explain(path: Sequence[Step], joins: Sequence[Step], catalog: Catalog) -> str:
    """The query in a code block, then the evidence and the alternatives for each step."""
    lines = []
    for step in path:
        join = step.directed
        lines.append(f"- {join.table} to {join.to_table}: {_evidence(step)}")
        if warning := join_text.warning(step.join):
            lines.append(f"  - Warning: {warning}")
        if not step.forward and (children := join_text.children_text(step.join)):
            lines.append(f"  - {children}")
        for other in _both_ways(joins):
            ends = other.directed.table, other.directed.to_table
            # The condition of a self-join names its sides, so it reads only one way.
            is_readable = other.forward or not (other.join.on and join.table == join.to_table)
            if ends == (join.table, join.to_table) and other.join != step.join and is_readable:
                clause = on_clause(other.directed, catalog)
                lines.append(f"  - or ON {clause}: {_evidence(other)}")
    if any(step.cardinality.endswith("many") for step in path):
        lines.append(
            f"A step to many rows repeats the rows of {path[0].directed.table}: take care with sums."
        )
    if catalog.dialect.has_wildcard_tables:
        lines.append(
            "To lower the cost, add or narrow the partition and shard filters that the concepts name."
        )
    return f"```sql\n{_sql(path, catalog)}\n```\n\n" + "\n".join(lines)


def _sql(path: Sequence[Step], catalog: Catalog) -> str:
    tables = {ref for step in path for ref in (step.join.table, step.join.to_table)}
    sql = f"SELECT *\n{join_clause(path[0].directed, catalog, tables)}"
    for join in (step.directed for step in path[1:]):
        alias = catalog.dialect.quote(catalog.alias(join.table, tables))
        _, unnests = reach(catalog.by_ref.get(join.table), join.columns, catalog.dialect, alias)
        sql += "" if unnests in sql else unnests
        sql += "\nJOIN " + join_clause(join, catalog, tables).partition("\nJOIN ")[2]
    joins = [step.directed for step in path]
    ends = (zip(aliases(j, catalog, tables), (j.table, j.to_table), strict=True) for j in joins)
    return sql + required_filters(dict(chain.from_iterable(ends)), catalog)


def _evidence(step: Step) -> str:
    join = step.join
    match = "unmeasured" if join.match is None else f"{percent(join.match)} of {join.table} rows match"
    return f"{', '.join(filter(None, (step.cardinality, match, join.origin.basis)))} ({step.concept_id})"


def _both_ways(joins: Sequence[Step]) -> Iterator[Step]:
    for step in joins:
        yield step
        yield replace(step, forward=False)
