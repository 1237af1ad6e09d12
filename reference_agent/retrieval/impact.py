"""`impact`: all that depends on a table or a column, with no model and no connection."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TypeVar

from reference_agent.catalog import Catalog, Table, TableRef
from reference_agent.catalog.claims import Exposure, Metric, Use
from reference_agent.catalog.definitions import definition_name
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.lineage import ColumnRef, Lineage
from reference_agent.catalog.lookup import name_parts
from reference_agent.errors import UsageError
from reference_agent.evidence.lineage.uses import needs_of
from reference_agent.okf.markup import code, codes, count, one_line
from reference_agent.retrieval.cache import open_cache
from reference_agent.retrieval.dependents import definitions_on, queries_on
from reference_agent.retrieval.replies import quoted
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.sql.parsing import UnreadableSql
from reference_agent.store.lineage import LineageStore

S = TypeVar("S")

_OF_ROWS = ("filter", "join", "grouping", "input")
_USE = {"heavy": "heavily used", "some": "some use", "none": "not used", "unread": "not read"}


@dataclass(frozen=True)
class Affected:
    concept: str  # its id; dbt's id for an exposure; the full name of a model that has no document
    column: str | None  # None for the whole of it
    via: str  # output, filter, join, grouping, mention, input, definition, query, exposure or untraced
    through: str  # the table or column that it depends on directly
    use: str | None = None  # by query history: heavy, some or none; of a column also unread
    detail: str = ""


@dataclass(frozen=True)
class Impact:
    subject: str
    affected: list[Affected]  # the nearest first
    untraced: list[Affected]  # these may be affected

    @property
    def text(self) -> str:
        things = len({each.concept for each in self.affected})
        start = (
            f"{count(things, 'thing')} depend{'s' * (things == 1)}"
            if things
            else "Nothing that is known depends"
        )
        lines = [f"{start} on {code(self.subject)}{':' if things else '.'}", *_lines(self.affected)]
        doubts = (
            ["Could not be traced, and may depend on it:", *_lines(self.untraced)] if self.untraced else []
        )
        return "\n".join([*lines, *doubts])


def _lines(entries: list[Affected]) -> Iterator[str]:
    by_concept = defaultdict(list)
    for each in entries:
        by_concept[each.concept].append(each)
    for concept, own in by_concept.items():
        ways = defaultdict(list)
        for each in own:
            ways[each.via, each.through].append(each.column)
        parts = [
            f"{codes(names, 8)} from {code(through)}"
            if (names := list(filter(None, columns)))
            else f"{'reads' if via not in (*_OF_ROWS[:3], 'mention') else f'{via} on'} {code(through)}"
            for (via, through), columns in ways.items()
        ]
        use = next((_USE[each.use] for each in own if each.use and each.use != "unread"), "")
        remarks = ", ".join(filter(None, (one_line(own[0].detail), use)))
        more = f"; and {len(parts) - 6:,} more" if parts[6:] else ""
        yield f"- {one_line(concept)}{f' ({remarks})' if remarks else ''}: {'; '.join(parts[:6])}{more}"


def impact(bundle: str | os.PathLike[str], name: str) -> Impact:
    """All that depends on `table` or `table.column`. Raises `UsageError` if the bundle has no such thing."""
    with open_cache(bundle) as cache:
        return impact_of(TableGraph(cache), name)


def impact_of(graph: TableGraph, name: str) -> Impact:
    table, column = _named(graph, name)
    knowledge = _downstream(graph, table)
    walk = _Walk(knowledge, ColumnRef(table.ref, column))
    walk.add_definitions(graph)
    walk.add_queries(graph)
    walk.add_exposures()
    subject = f"{table.ref}.{column}" if column else table.ref
    return Impact(subject, list(walk.affected.values()), list(walk.untraced.values()))


def _named(graph: TableGraph, name: str) -> tuple[Table, str]:
    """A model may go by its name in dbt, where its table has another."""
    parts, project = name_parts(name.strip()[:1000]), graph.dbt_project
    model = project.called(parts[0], "", "", False) if project and parts else None
    named = [*graph.named_in(name), *(graph.documents_of(model.table) if model else ())]
    catalog = graph.view(named).catalog
    if table := catalog.find(name):
        return table, ""
    for cut in range(len(parts), 0, -1):
        table = catalog.find(".".join(parts[:cut])) or _model(catalog, model.table if model else None, cut)
        if table and not parts[cut:]:
            return table, ""
        if table and (column := table.column_at(parts[cut:])):
            return table, column.name
        if table:
            near = get_close_matches(".".join(parts[cut:]), list(table.by_name), n=1)
            advice = "".join(f" Did you mean `{each}`?" for each in near)
            raise UsageError(f"`{table.ref}` has no column {quoted('.'.join(parts[cut:]))}.{advice}")
    if alike := [t.ref for t in catalog.tables if parts and t.name.casefold() == parts[0].casefold()]:
        raise UsageError(f"Several tables have that name. Write one of {codes(alike, 5)}.")
    near = [graph.refs[each] for each in graph.nearest_to(parts)]
    advice = "".join(f" Did you mean `{each}`?" for each in near[:1])
    raise UsageError(f"The bundle has no table {quoted(name)}.{advice}")


def _model(catalog: Catalog, ref: TableRef | None, parts: int) -> Table | None:
    return catalog.by_ref.get(ref) if ref and parts == 1 else None


def _downstream(graph: TableGraph, table: Table) -> Knowledge:
    """Of the table, all that is built from it, and whatever else those read."""
    readers: dict[str, list[str]] = defaultdict(list)
    models = LineageStore(graph.state).models
    for model in models.values():
        for read in model.inputs:
            readers[read].append(model.table)

    def built_from(ref: str) -> list[str]:
        views = (each for own in graph.documents_of(ref) for each in graph.layouts.readers(own))
        return [*readers[ref], *(graph.refs[each] for each in views)]

    below = [each for ref in reachable([str(table.ref)], built_from) for each in graph.documents_of(ref)]
    beside = (each for own in below for each in graph.layouts.inputs(own) if each in graph.refs)
    live = [
        each for each in dict.fromkeys([*below, *beside]) if each in below[:1] or not graph.is_dropped(each)
    ]
    return max(graph.view(live).knowledge, key=lambda each: table.ref in each.catalog.by_ref)


class _Walk:
    """A column with no name stands for the rows of its table, on which all that reads the table depends."""

    def __init__(self, knowledge: Knowledge, start: ColumnRef) -> None:
        self._knowledge, self._catalog = knowledge, knowledge.catalog
        self._lineage: Lineage = knowledge.lineage
        self.affected: dict[tuple[str, str, str], Affected] = {}
        self.untraced: dict[tuple[str, str, str], Affected] = {}
        fields = self._catalog.by_ref[start.table].by_name if start.column else ()
        starts = [start, *(ColumnRef(start.table, f) for f in fields if f.startswith(f"{start.column}."))]
        self._reached = dict.fromkeys(reachable(starts, self._onward))
        self._tables = list(dict.fromkeys(each.table for each in self._reached))
        for ref in self._tables:
            self._add_untraced(ref)

    def _onward(self, here: ColumnRef) -> Iterator[ColumnRef]:
        for to, via in self._lineage.onward(here):
            self._add(self.affected, to, via, here)
            if to.column or via in _OF_ROWS:
                yield to

    def _add_untraced(self, ref: TableRef) -> None:
        for reader in self._lineage.readers(ref) if ColumnRef(ref, "") not in self._reached else ():
            if ColumnRef(reader, "") not in self._reached:
                for column in self._lineage.in_doubt(reader, self._reached):
                    self._add(self.untraced, column, "untraced", ColumnRef(ref, ""))

    def _add(
        self, to: dict[tuple[str, str, str], Affected], what: ColumnRef, via: str, on: ColumnRef
    ) -> None:
        concept, uses = self._catalog.ids.get(what.table, what.table), self._said(what.table, Use)
        use = next(("unread" if what.column in each.unread else each.level for each, _ in uses), None)
        entry = Affected(concept, what.column or None, via, _shown(on), use)
        to.setdefault((concept, what.column, via), entry)

    def _first_of(self, columns: set[ColumnRef], tables: set[TableRef]) -> ColumnRef | None:
        """The nearest of these that is affected."""
        return next((c for c in self._reached if c in columns or (not c.column and c.table in tables)), None)

    def add_definitions(self, graph: TableGraph) -> None:
        for definition, uses in definitions_on(graph, self._tables):
            key = (definition.concept, "", "definition")
            if not uses:
                entry = Affected(
                    definition.concept, None, "untraced", definition.table, detail="it is broken"
                )
                self.untraced[key] = entry
            elif on := self._first_of({*uses.named, *uses.joined_by}, uses.tables):
                self.affected[key] = Affected(definition.concept, None, "definition", _shown(on))
        for ref in self._tables:
            for metric, address in self._said(ref, Metric):
                if address.startswith("metric.") and definition_name(metric.name) not in graph.definitions:
                    entry = Affected(address, None, "untraced", ref, detail="a metric with no definition")
                    self.untraced[address, "", "definition"] = entry

    def add_queries(self, graph: TableGraph) -> None:
        for query in queries_on(graph, self._tables):
            key, catalog = (query.concept, "", "query"), graph.view(graph.named_in(query.sql)).catalog
            try:
                columns, tables = needs_of(query.sql, catalog)
            except UnreadableSql:
                self.untraced[key] = Affected(query.concept, None, "untraced", self._tables[0])
                continue
            if on := self._first_of(columns, tables):
                self.affected[key] = Affected(query.concept, None, "query", _shown(on))

    def add_exposures(self) -> None:
        """dbt does not say which columns one reads."""
        for ref in self._tables:
            for exposure, address in self._said(ref, Exposure):
                detail = ", ".join(filter(None, (exposure.name, exposure.kind, exposure.owner)))
                entry = Affected(address, None, "exposure", ref, detail=detail)
                self.affected.setdefault((address, "", "exposure"), entry)

    def _said(self, ref: TableRef, kind: type[S]) -> list[tuple[S, str]]:
        claims = (each.claim for each in self._knowledge.claims.get(ref, ()))
        return [(c.statement, c.place.address) for c in claims if isinstance(c.statement, kind)]


def _shown(column: ColumnRef) -> str:
    return str(column) if column.column else column.table
