"""What the table agent is told of the tables that a view or a model is made from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from reference_agent.agents.read_tools import cut
from reference_agent.catalog import Column, Table, TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.lineage import ColumnRef
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.documents.descriptions.guesses import is_set_by_dictionary
from reference_agent.documents.descriptions.labels import adds_nothing, explained_by_model, is_only_labelled
from reference_agent.documents.pages.notes import MARKER
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.documents.traps.lines import label, trap_line
from reference_agent.errors import DocumentError
from reference_agent.evidence.lineage.descriptions import as_written
from reference_agent.okf import markup
from reference_agent.store.draft import Draft
from reference_agent.store.workspace import Workspace

MAX_INPUTS = 5
MAX_TRAPS = 3  # of one input
MAX_SOURCES = 2  # of one column
MAX_STEPS = 30  # along the lineage, from one column

_ON_VALUES = (
    TrapKind.PLACEHOLDER,
    TrapKind.VARIANTS,
    TrapKind.PADDED,
    TrapKind.NUMBER_AS_TEXT,
    TrapKind.ENCODED_TIME,
)


def input_tables(table: Table, knowledge: Knowledge) -> list[Table]:
    """Also through models that are no tables. Those that give the most columns come first."""
    catalog, lineage = knowledge.catalog, knowledge.lineage
    direct = dict.fromkeys([*lineage.inputs(table.ref), *table.inputs])
    found = reachable(direct, lambda ref: () if ref in catalog.by_ref else lineage.inputs(ref))
    given = [link.to.table for name in table.by_name for link in lineage.sources(ColumnRef(table.ref, name))]
    refs = sorted(
        (r for r in found if r in catalog.ids and r != table.ref), key=lambda r: (-given.count(r), r)
    )
    return [catalog.by_ref[ref] for ref in refs[:MAX_INPUTS]]


class Inputs:
    """It passes on what people wrote, and no guess of the model's, which would come back as a fact."""

    def __init__(self, table: Table, knowledge: Knowledge, workspace: Workspace) -> None:
        self._table, self._knowledge, self._workspace = table, knowledge, workspace
        self._documents: dict[TableRef, tuple[Draft, SchemaTable] | None] = {}

    def tables(self) -> str:
        catalog, lines = self._knowledge.catalog, []
        own = {trap.identity for trap in self._knowledge.traps.get(self._table.ref, ())}
        for each in input_tables(self._table, self._knowledge):
            text = each.description
            if document := self._document(each.ref):
                is_peoples = not document[0].owns_field("description") or is_set_by_dictionary(document[0])
                text = document[0].document.text("description") if is_peoples else text
            lines.append(": ".join(filter(None, (catalog.ids[each.ref], markup.shortened(text, 240)))))
            for trap in islice(self._traps_of(each), MAX_TRAPS):
                line = cut(trap_line(trap, catalog.dialect), 300)
                lines.append(f"  - **{label(trap)}:** as above." if trap.identity in own else f"  {line}")
        return cut("\n".join(lines), 2_400)

    def columns(self, columns: Sequence[Column]) -> str:
        """For each, the nearest described columns that it comes from."""
        by_table = defaultdict(list)
        for column in columns:
            for source, text in islice(self._described_sources(column), MAX_SOURCES):
                other = "" if source.column == column.name else f", from {markup.code(source.column)}"
                by_table[source.table].append(
                    f"  {markup.code(column.name)}{other}: {markup.shortened(text, 160)}"
                )
        return cut("\n".join("\n".join([f"In {ref}:", *lines]) for ref, lines in by_table.items()), 2_400)

    def _traps_of(self, source: Table) -> Iterator[Trap]:
        """Without those on the values of a column that is known not to come along."""
        lineage, ref = self._knowledge.lineage, self._table.ref
        starts = (ColumnRef(ref, name) for name in self._table.by_name)
        shown = set(reachable(starts, lambda column: (link.to for link in lineage.sources(column))))
        is_traced = bool(lineage.inputs(ref)) and not lineage.untraced(ref)
        for trap in self._knowledge.traps.get(source.ref, ()):
            is_shown = any(ColumnRef(source.ref, name) in shown for name in trap.columns)
            if is_shown or not (is_traced and trap.kind in _ON_VALUES):
                yield trap

    def _described_sources(self, column: Column) -> Iterator[tuple[ColumnRef, str]]:
        lineage = self._knowledge.lineage
        waiting, said = [link.to for link in lineage.sources(ColumnRef(self._table.ref, column.name))], ""
        for source in islice(waiting, MAX_STEPS):  # which grows meanwhile
            if not (text := self._description(source)):
                waiting += (link.to for link in lineage.sources(source) if link.to not in waiting)
            elif not adds_nothing(text, column.name, column.description, said):
                said = text
                yield source, text

    def _description(self, source: ColumnRef) -> str:
        if not (column := self._knowledge.catalog.column(*source)):
            return ""
        declared = "" if is_only_labelled(column) else as_written(column.description)
        if not (document := self._document(source.table)) or column.name not in (schema := document[1]):
            return declared
        if not schema.owns(column.name):
            return schema.cell(column.name)
        notes = (note for note in schema.segments(column.name)[1:] if not self._is_the_models(source, note))
        return declared or MARKER.sub("", " ".join(notes)).strip()

    def _is_the_models(self, source: ColumnRef, note: str) -> bool:
        said = explained_by_model(self._knowledge.claims.get(source.table, ())).get(source.column)
        return said is not None and adds_nothing(MARKER.sub("", note), said)

    def _document(self, ref: TableRef) -> tuple[Draft, SchemaTable] | None:
        """None for one that this run has not brought up to date, since it may show a private value."""
        if ref not in self._documents:
            self._documents[ref] = None
            if ref in self._knowledge.profiles and ref in self._knowledge.catalog.ids:
                with suppress(DocumentError):  # writing the facts has reported it
                    draft = self._workspace.draft(self._knowledge.catalog.ids[ref])
                    self._documents[ref] = draft, SchemaTable(draft)
        return self._documents[ref]
