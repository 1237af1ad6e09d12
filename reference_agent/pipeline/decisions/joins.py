"""Recording that a person has added or rejected a join."""

from dataclasses import dataclass, replace
from pathlib import Path

from reference_agent.catalog import Catalog, Join, Origin, TableRef
from reference_agent.documents.joins.sync import JoinDocuments
from reference_agent.documents.reading.view import BundleView
from reference_agent.errors import UsageError
from reference_agent.evidence.joins.conditions import with_cast
from reference_agent.okf import markup
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.decisions.edits import changing
from reference_agent.pipeline.writing import transaction
from reference_agent.sql.conditions import BadCondition, read_join
from reference_agent.sql.joins import on_clause
from reference_agent.store.joins import pair_of
from reference_agent.store.workspace import Workspace


@dataclass(frozen=True)
class JoinDecision:
    condition: str  # as the bundle spells it
    concept: str | None  # the id of the join's document, if there is one
    was_stated: bool  # whether the bundle had the join before


def choose_join(bundle: Path, text: str, *, is_right: bool, by: str = "") -> JoinDecision:
    """Add a join, or reject one. Either holds on every later run."""
    with transaction(Bundle.existing(bundle).root) as workspace:
        return record_choice(workspace, text, is_right=is_right, by=by)


def record_choice(
    workspace: Workspace, text: str, *, is_right: bool, by: str, settles: str = ""
) -> JoinDecision:
    catalog = _catalog(workspace)
    if not catalog.tables:
        raise UsageError(f"{workspace.bundle.root} describes no table. Run `reference-agent enrich` first.")
    documents = JoinDocuments(workspace, catalog)
    join = _meant(text, documents, catalog)
    store, pair = documents.store, pair_of(join)
    known = next(filter(join.is_same, store.shown(pair)), None)
    with changing(concept_id := documents.id_of(pair)):
        workspace.settle_version()
        documents.save(pair)  # first, so that an unwritable document stops the command before any change
        if known and known.origin is Origin.PERSON and not (is_right and known.on == join.on):
            clause = markup.code(on_clause(known, catalog))
            workspace.journal.note_replaced(concept_id, "a join", clause, by or "a person")
        if is_right and known and known.on == join.on and known.match is not None:
            # Confirming a join keeps its figures, and accepts them as they are now.
            store.keep(replace(known, origin=Origin.PERSON, best_match=None, had_unique_parent=False))
        store.decide(join, is_right=is_right, by=by, settles=settles)
        documents.publish(pair)
    shown_in = concept_id if concept_id in workspace.concepts else None
    return JoinDecision(on_clause(join, catalog), shown_in, known is not None)


def show_decisions(workspace: Workspace, one: TableRef, other: TableRef) -> None:
    """Bring the documents of two tables, and that of their joins, in line with the decisions that stand."""
    documents, pair = JoinDocuments(workspace, _catalog(workspace)), (min(one, other), max(one, other))
    with changing(documents.id_of(pair)):
        documents.publish(pair)


def _catalog(workspace: Workspace) -> Catalog:
    return BundleView(workspace.live_concepts, workspace.state).catalog


def _meant(text: str, documents: JoinDocuments, catalog: Catalog) -> Join:
    """The join that a condition means. One copied from the bundle needs no parsing, so it may be unnested."""
    for join in documents.store:
        if on_clause(join, catalog).split() == text.split():
            return replace(join.bare, origin=Origin.PERSON)
    try:
        return with_cast(read_join(text, catalog, Origin.PERSON), catalog)
    except BadCondition as error:
        raise UsageError(str(error)) from None
