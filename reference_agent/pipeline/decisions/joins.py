"""Recording that a person has added or rejected a join."""

from dataclasses import dataclass, replace
from pathlib import Path

from reference_agent.catalog import Catalog, Join, Origin
from reference_agent.documents.joins.edits import AWAITS_RUN
from reference_agent.documents.joins.sync import JoinBook
from reference_agent.documents.reading.view import BundleView
from reference_agent.errors import UsageError
from reference_agent.evidence.joins.stated import with_cast
from reference_agent.okf import markup
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.errors import DocumentError
from reference_agent.pipeline.writing import transaction
from reference_agent.sql.conditions import BadCondition, read_join
from reference_agent.sql.joins import on_clause
from reference_agent.store.joins import pair_of
from reference_agent.store.journal import Journal
from reference_agent.store.workspace import Workspace


@dataclass(frozen=True)
class JoinDecision:
    condition: str  # as the bundle spells it
    concept: str | None  # the id of the join's document, if there is one
    was_stated: bool  # whether the bundle had the join before


def choose_join(bundle: Path, text: str, *, is_right: bool) -> JoinDecision:
    """Add a join, or reject one. Either holds on every later run."""
    with transaction(Bundle.existing(bundle).root) as workspace:
        return record_choice(workspace, text, is_right=is_right)


def record_choice(workspace: Workspace, text: str, *, is_right: bool, by: str = "a person") -> JoinDecision:
    live = {name: document for name, document in workspace.concepts.items() if not document.deprecated}
    catalog = BundleView(live).catalog
    if not catalog.tables:
        raise UsageError(f"{workspace.bundle.root} describes no table. Run `reference-agent enrich` first.")
    book = JoinBook(workspace, catalog)
    join = _meant(text, book, catalog)
    pair, record = pair_of(join), book.store.record(pair_of(join))
    known = next(filter(join.is_same, record.shown), None)
    try:
        workspace.settle_version()
        book.save(pair)  # first, so that an unwritable document stops the command before any change
        record = book.store.record(pair)
        for old in record.joins:
            if old.origin is Origin.PERSON and old.is_same(join) and not (is_right and old.on == join.on):
                journal = Journal(workspace.bundle, workspace.state)
                journal.note_replaced(book.id_of(pair), "a join", markup.code(on_clause(old, catalog)), by)
        book.store.save(
            record.adding(_with_figures(join, known)) if is_right else record.rejecting(known or join)
        )
        book.publish(pair)
    except DocumentError as error:
        raise UsageError(f"{book.id_of(pair)}.md cannot be changed: {error}.") from None
    concept_id = book.id_of(pair) if book.id_of(pair) in workspace.concepts else None
    return JoinDecision(on_clause(join, catalog), concept_id, known is not None)


def _meant(text: str, book: JoinBook, catalog: Catalog) -> Join:
    """The join that a condition means. One copied from the bundle needs no parsing, so it may be unnested."""
    for join in book.store:
        if on_clause(join, catalog).split() == text.split():
            return replace(join.bare, origin=Origin.PERSON)
    try:
        return with_cast(read_join(text, catalog, Origin.PERSON), catalog)
    except BadCondition as error:
        raise UsageError(str(error)) from None


def _with_figures(join: Join, known: Join | None) -> Join:
    """Confirming a join keeps its figures, and accepts them as they are now."""
    if known and known.on == join.on and known.match is not None:
        return replace(known, origin=Origin.PERSON, best_match=None, had_unique_parent=False)
    return replace(join, unmeasured=AWAITS_RUN)
