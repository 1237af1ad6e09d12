"""The step in which a document's text follows its table to a new name."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from reference_agent.catalog import Join, Origin, Table, TableRef
from reference_agent.documents.joins.fields import JOINS_KEY
from reference_agent.documents.reading.schemas import TABLE_KEY
from reference_agent.documents.retirement import hand_on, is_handed_on, restore, successor_of
from reference_agent.documents.tables import facts
from reference_agent.documents.tables.concepts import drop_broken_queries
from reference_agent.okf import markup
from reference_agent.okf.errors import DocumentError
from reference_agent.okf.schema import shown_name
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.sql.conditions import BadCondition, with_condition
from reference_agent.sql.joins import with_aliases
from reference_agent.store.draft import Draft
from reference_agent.store.joins import join_of
from reference_agent.store.traits import Traits, renamed_tables
from reference_agent.store.workspace import Workspace


def follow_renamed_tables(run: Run, coverage: Coverage) -> None:
    """A new table that has a dropped one's columns and figures starts from a copy of its document."""
    workspace, profiles = run.workspace, run.profiles
    if not coverage.gone:
        return
    tables = {coverage.ids[table.ref]: table for table in coverage.covered if table.ref in profiles}
    new = {
        name: {shown_name(row.name): row.traits for row in facts.measured_rows(table, profiles[table.ref])}
        for name, table in tables.items()
        if _is_vacant(workspace, name)
    }
    gone = {name: _traits(workspace, name) for name in coverage.gone.values()} if new else {}
    renamed = renamed_tables(gone, new)
    refs = {name: ref for ref, name in coverage.gone.items()}
    _follow_joins(run, {refs[old_id]: tables[new_id].ref for new_id, old_id in renamed.items()})
    for new_id, old_id in renamed.items():
        with run.attempt(new_id):
            # In this order, a run that is cut short between the two still finds the pair.
            workspace.edit(old_id, partial(hand_on, successor=new_id), why="the table was renamed")
            change = partial(_take_over, run=run, old_id=old_id, table=tables[new_id])
            workspace.edit(new_id, change, why=f"renamed from {old_id}")


def _follow_joins(run: Run, names: Mapping[TableRef, TableRef]) -> None:
    """Carry over a person's word on the renamed tables' joins, and the text in those joins' documents."""
    workspace, book, catalog = run.workspace, run.joins, run.catalog
    tables, quote = {old: catalog.by_ref[new] for old, new in names.items()}, catalog.dialect.quote
    aliases = {quote(old.removeprefix(f"{new.prefix}.")): quote(new.name) for old, new in tables.items()}

    def renamed(join: Join) -> Join:
        table, to_table = (names.get(ref, ref) for ref in (join.table, join.to_table))
        return Join(table, join.columns, to_table, join.to_columns, join.origin)

    store = book.store
    for pair in [pair for pair in store.records if not names.keys().isdisjoint(pair)]:
        for claim in store.rejections.get(pair, ()):
            store.decide(renamed(join_of(claim)), is_right=False)
        for join in (join for join in store.between(pair) if join.origin is Origin.PERSON):
            moved = renamed(join)
            with suppress(BadCondition):  # a column of its condition has gone too
                if join.on:
                    moved = with_condition(moved, with_aliases(join.on, aliases), catalog)
                store.decide(moved, is_right=True)
        first, second = sorted(names.get(ref, ref) for ref in pair)
        if store.shown((first, second)) and (old_id := book.id_of(pair)) in workspace.concepts:
            with run.attempt(new_id := book.id_of((first, second))):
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
