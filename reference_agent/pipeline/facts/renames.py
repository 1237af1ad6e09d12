"""The steps in which decisions, and a document's text, follow a table or a column to a new name."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product

from reference_agent.catalog import Catalog, Table, TableRef
from reference_agent.catalog.claims import Edit, Signature
from reference_agent.documents.editing.parts import EditConflict, is_the_tools, notes_of, put_text, text_of
from reference_agent.documents.joins.fields import JOINS_KEY
from reference_agent.documents.reading.schemas import TABLE_KEY
from reference_agent.documents.retirement import hand_on, is_handed_on, restore, successor_of
from reference_agent.documents.tables import facts
from reference_agent.documents.tables.concepts import drop_broken_queries
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.documents.traps.beware import found_traps, put_traps
from reference_agent.errors import DocumentError
from reference_agent.okf import markup
from reference_agent.okf.schema import shown_name
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.store.decisions import signature_of
from reference_agent.store.draft import Draft
from reference_agent.store.ownership import stored_record
from reference_agent.store.renames import Rename
from reference_agent.store.traits import Traits, renamed_tables
from reference_agent.store.workspace import Workspace


def follow_renames(run: Run, coverage: Coverage) -> None:
    """Have people's decisions follow the tables and columns that the profiles show to be renamed.

    Call it before joins and traps are looked for, which the decisions bear on.
    """
    decisions, catalog = run.workspace.state.decisions, run.catalog
    for rename in decisions.renames:
        table = catalog.by_ref.get(rename.table)
        if table and not rename.is_over and (not rename.column or rename.column in table.by_name):
            decisions.note_rename(replace(rename, is_over=True))
    old_ids, refs = _renamed_tables(run, coverage), {name: ref for ref, name in coverage.gone.items()}
    for table in (table for table in coverage.covered if table.ref in run.profiles):
        concept_id = coverage.ids[table.ref]
        if old := refs.get(old_ids.get(concept_id, "")):
            sql = dict(zip(_aliases(old, catalog), _aliases(table.ref, catalog), strict=True))
            decisions.note_rename(Rename(old, "", table.ref, sql))
        for new_name, old_name in _renamed_columns(run, table, old_ids.get(concept_id, concept_id)).items():
            decisions.note_rename(_column_rename(table, old_name, new_name, catalog))
    run.joins.store.follow_decisions()
    for old_id in coverage.gone.values():
        if run.workspace.concepts[old_id].text("superseded_by"):
            with run.attempt(old_id):
                _follow_merged_edits(run, run.workspace.draft(old_id))


def _follow_merged_edits(run: Run, old: Draft) -> None:
    """A branch that did not know of a rename has put its decisions into the old document."""
    if is_handed_on(old):
        return
    run.workspace.edit(old.id, lambda draft: put_traps(draft, found_traps(draft), run.catalog), why="traps")
    for claim in old.decisions.on(old.subject):
        new_id = run.catalog.ids.get(claim.table, "")
        if (
            isinstance(claim.statement, Edit)
            and claim.place.concept == old.id
            and new_id in run.workspace.concepts
        ):
            change = partial(_repeat, edit=claim.statement, signature=signature_of(claim))
            run.workspace.edit(new_id, change, why=f"an edit of {old.id}", by=signature_of(claim).by)


def _repeat(draft: Draft, edit: Edit, signature: Signature) -> None:
    """Only once, and not over another person's text."""
    if draft.memo(memo := f"followed:{signature.id}") is None and edit.text not in notes_of(draft):
        present = text_of(draft, edit)
        is_free = edit.part != "note" and is_the_tools(draft, edit, present)
        with suppress(EditConflict):
            put_text(draft, edit, present if is_free else signature.replaced)
    draft.remember(memo)


def _renamed_tables(run: Run, coverage: Coverage) -> dict[str, str]:
    """The old id by the new, for each new table that has a dropped one's columns and figures."""
    workspace, profiles = run.workspace, run.profiles
    tables = [table for table in coverage.covered if table.ref in profiles] if coverage.gone else []
    new = {
        coverage.ids[table.ref]: _traits_now(run, table)
        for table in tables
        if _is_vacant(workspace, coverage.ids[table.ref])
    }
    gone = {name: _traits(workspace, name) for name in coverage.gone.values()} if new else {}
    return renamed_tables(gone, new)


def _renamed_columns(run: Run, table: Table, concept_id: str) -> dict[str, str]:
    """The old name by the new, as the Schema table will find them."""
    names = {shown_name(name): name for name in table.by_name}
    record = stored_record(run.workspace.state, concept_id)
    if record and record.rows.keys() - names.keys():
        with suppress(DocumentError):  # writing the facts reports it
            found = SchemaTable(run.workspace.draft(concept_id)).old_names(_traits_now(run, table))
            return {names[new]: old for new, old in found.items() if new != old}
    return {}


def _column_rename(table: Table, old: str, new: str, catalog: Catalog) -> Rename:
    quote = catalog.dialect.quote
    qualifiers = ("", "parent.", *(f"{alias}." for alias in _aliases(table.ref, catalog)))
    spellings = product(qualifiers, (quote(old), catalog.dialect.quoted(old)))
    return Rename(table.ref, old, new, {start + name: start + quote(new) for start, name in spellings})


def _aliases(ref: TableRef, catalog: Catalog) -> list[str]:
    """What a join's SQL may call a table."""
    return [catalog.dialect.quote(name) for name in (ref.rpartition(".")[2], ref.replace(".", "_"))]


def _traits_now(run: Run, table: Table) -> dict[str, Traits]:
    return {shown_name(row.name): row.traits for row in facts.measured_rows(table, run.profiles[table.ref])}


def follow_renamed_tables(run: Run, coverage: Coverage) -> None:
    """A renamed table starts from a copy of its document, once that has lost its private values."""
    workspace, renamed, tables = run.workspace, _renamed_tables(run, coverage), run.catalog.by_id
    refs = {name: ref for ref, name in coverage.gone.items()}
    _follow_joins(run, {refs[old_id]: tables[new_id].ref for new_id, old_id in renamed.items()})
    for new_id, old_id in renamed.items():
        with run.attempt(new_id):
            # In this order, a run that is cut short between the two still finds the pair.
            workspace.edit(old_id, partial(hand_on, successor=new_id), why="the table was renamed")
            change = partial(_take_over, run=run, old_id=old_id, table=tables[new_id])
            workspace.edit(new_id, change, why=f"renamed from {old_id}")


def _follow_joins(run: Run, names: Mapping[TableRef, TableRef]) -> None:
    """Carry over the text in the documents of the renamed tables' joins."""
    workspace, documents, store = run.workspace, run.joins, run.joins.store
    for pair in [pair for pair in store.records if not names.keys().isdisjoint(pair)]:
        first, second = sorted(names.get(ref, ref) for ref in pair)
        if store.shown((first, second)) and (old_id := documents.id_of(pair)) in workspace.concepts:
            with run.attempt(new_id := documents.id_of((first, second))):
                if new_id not in workspace.concepts:
                    change = partial(_take_over_join, workspace=workspace, old_id=old_id)
                    workspace.edit(new_id, change, why=f"renamed from {old_id}")


def _take_over_join(draft: Draft, workspace: Workspace, old_id: str) -> None:
    if draft.is_new:
        draft.become(workspace.draft(old_id))
        draft.document.set(JOINS_KEY, None)  # entries that name the old table would count as a person's


def _is_vacant(workspace: Workspace, concept_id: str) -> bool:
    """Whether a document can be written here with no loss: a table may get an earlier name back."""
    document = workspace.concepts.get(concept_id)
    try:
        return (not document or document.deprecated) and _may_be_replaced(workspace.draft(concept_id))
    except DocumentError:
        return False


def _may_be_replaced(draft: Draft) -> bool:
    return draft.is_new or is_handed_on(draft)


def _traits(workspace: Workspace, concept_id: str) -> dict[str, Traits]:
    """Nothing for a document whose text has gone on to another already."""
    try:
        draft = workspace.draft(concept_id)
    except DocumentError:
        return {}
    successor = successor_of(draft)
    if successor and not _is_vacant(workspace, successor):
        return {}
    return {name: set(hashes.split()) for name, hashes in draft.record.rows.items()}


def _take_over(draft: Draft, run: Run, old_id: str, table: Table) -> None:
    if not _may_be_replaced(draft):
        return
    draft.become(run.workspace.draft(old_id))
    old_name = draft.document.text(TABLE_KEY)
    restore(draft)
    draft.document.set(TABLE_KEY, table.ref)
    draft.put_field("resource", table.resource)
    if draft.document.text("title") in (old_name, old_name.rpartition(".")[2]):
        draft.put_field("title", markup.one_line(table.name))
    drop_broken_queries(draft, run.catalog)
    draft.remarks.append(
        f"`{old_name}` is now `{table.ref}`, by its figures; its text has followed from {old_id}."
    )
