"""Recording that a person has added or rejected a join."""

from dataclasses import dataclass, replace
from pathlib import Path

from reference_agent.catalog import Catalog, Join, Origin, TableRef
from reference_agent.catalog.claims import Claim
from reference_agent.documents.editing.decided import join_in_words
from reference_agent.documents.joins.sync import JoinDocuments
from reference_agent.documents.reading.view import BundleView
from reference_agent.documents.retirement import REMOVED_KEY
from reference_agent.errors import UsageError
from reference_agent.evidence.joins.conditions import with_cast
from reference_agent.okf import markup
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.decisions.edits import changing, signed_now
from reference_agent.pipeline.decisions.stamps import deciding
from reference_agent.pipeline.writing import transaction
from reference_agent.sql.conditions import BadCondition, read_join
from reference_agent.sql.joins import on_clause
from reference_agent.store.decisions import signature_of
from reference_agent.store.joins import JoinStore, join_of, pair_of, statement_of
from reference_agent.store.workspace import Workspace


@dataclass(frozen=True)
class JoinDecision:
    condition: str  # as the bundle spells it
    concept: str | None  # the id of the join's document, if there is one
    was_stated: bool  # whether the bundle had the join before


def choose_join(bundle: Path, text: str, *, is_right: bool, by: str = "") -> JoinDecision:
    """Add a join, or reject one. Either holds on every later run."""
    with transaction(Bundle.existing(bundle).root) as workspace, deciding(workspace, by):
        return record_choice(workspace, text, is_right=is_right, by=by)


def record_choice(
    workspace: Workspace, given: str | Join, *, is_right: bool, by: str, settles: str = ""
) -> JoinDecision:
    """`given` is a condition as a person wrote it, or a join that the bundle has offered."""
    catalog = _catalog(workspace)
    if not catalog.tables:
        raise UsageError(f"{workspace.bundle.root} describes no table. Run `reference-agent enrich` first.")
    documents = JoinDocuments(workspace, catalog)
    join = _meant(given, documents, catalog) if isinstance(given, str) else _offered(given, catalog)
    store, pair = documents.store, pair_of(join)
    known = next(filter(join.is_same, store.shown(pair)), None)
    with changing(concept_id := documents.id_of(pair)):
        workspace.settle_version()
        documents.save(pair)  # first, so that an unwritable document stops the command before any change
        if known and known.origin is Origin.PERSON and not (is_right and known.on == join.on):
            clause = markup.code(on_clause(known, catalog))
            workspace.journal.note_replaced(concept_id, "a join", clause, by or "a person")
        is_confirmed = is_right and known and known.on == join.on and known.match is not None
        if known and is_confirmed:
            # Confirming a join keeps its figures, and accepts them as they are now.
            store.keep(replace(known, origin=Origin.PERSON, best_match=None, had_unique_parent=False))
        if known and is_confirmed and known.origin is Origin.PERSON and known.is_weakened:
            signature = replace(signed_now(by, settles), weakness=(known.best_match, known.had_unique_parent))
            store.decisions.record(join.table, statement_of(join), signature=signature)
        else:
            store.decide(join, is_right=is_right, by=by, settles=settles)
        documents.publish(pair)
    what = f"{'added' if is_right else 'rejected'} by {by or 'a person'}"
    for ref in pair:
        workspace.log(
            catalog.ids.get(ref, ""), f"join {join_in_words(join.table, statement_of(join))} {what}"
        )
    shown_in = concept_id if concept_id in workspace.concepts else None
    return JoinDecision(on_clause(join, catalog), shown_in, known is not None)


def show_decisions(workspace: Workspace, one: TableRef, other: TableRef) -> None:
    """Bring the documents of two tables, and that of their joins, in line with the decisions that stand."""
    documents, pair = JoinDocuments(workspace, _catalog(workspace)), (min(one, other), max(one, other))
    with changing(documents.id_of(pair)):
        documents.publish(pair)


def restore_weakness(workspace: Workspace, claim: Claim) -> None:
    """Give a person's join the warning back that this decision took from it."""
    if weakness := signature_of(claim).weakness:
        store, join = JoinStore(workspace.state, _catalog(workspace)), join_of(claim)
        for known in filter(join.is_same, store.shown(pair_of(join))):
            store.keep(replace(known, best_match=weakness[0], had_unique_parent=weakness[1]))


def _catalog(workspace: Workspace) -> Catalog:
    """A deprecated table has its joins for as long as it is in the source."""
    present = {name: each for name, each in workspace.concepts.items() if REMOVED_KEY not in each.fields}
    return BundleView(present, workspace.state).catalog


def _offered(join: Join, catalog: Catalog) -> Join:
    if gone := {join.table, join.to_table} - catalog.ids.keys():
        raise UsageError(f"There is no table {markup.code(markup.shortened(min(gone), 100))} any more.")
    if not 0 < len(join.columns) == len(join.to_columns):
        raise UsageError("A join needs as many columns on one side as on the other.")
    return replace(join.bare, origin=Origin.PERSON)


def _meant(text: str, documents: JoinDocuments, catalog: Catalog) -> Join:
    """The join that a condition means. One copied from the bundle needs no parsing, so it may be unnested."""
    found = {
        join.identity: join for join in documents.store if on_clause(join, catalog).split() == text.split()
    }
    if len({pair_of(join) for join in found.values()}) > 1:
        meanings = " or ".join(join_in_words(join.table, statement_of(join)) for join in found.values())
        raise UsageError(f"Several tables have those names. Write {meanings}.")
    if found:
        return replace(next(iter(found.values())).bare, origin=Origin.PERSON)
    try:
        return with_cast(read_join(text, catalog, Origin.PERSON), catalog)
    except BadCondition as error:
        raise UsageError(str(error)) from None
