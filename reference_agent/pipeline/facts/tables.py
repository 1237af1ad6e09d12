"""The measured parts of the documents of tables and datasets."""

from dataclasses import replace

from reference_agent.catalog import Measurement, Profile, Table
from reference_agent.catalog.claims import BuiltFrom, Deprecated, Example
from reference_agent.catalog.detection import Detected
from reference_agent.documents.descriptions.guesses import DUE
from reference_agent.documents.retirement import retire
from reference_agent.documents.tables import concepts
from reference_agent.documents.tables.claims import ClaimWriter
from reference_agent.documents.tables.patterns import column_notes
from reference_agent.errors import DocumentError
from reference_agent.evidence.review import on_its_page, review
from reference_agent.okf.schema import schema_entries
from reference_agent.pipeline.facts.traps import put_traps, settle_traps
from reference_agent.pipeline.measuring.profiles import Evidence
from reference_agent.pipeline.privacy.reporting import notice_privacy, withheld_in
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.sql.checks import WARNINGS
from reference_agent.store.catalog import CatalogStore
from reference_agent.store.draft import Draft
from reference_agent.store.joins import Pair, pair_of
from reference_agent.store.ownership import stored_record
from reference_agent.store.state import fingerprint


def retire_dropped_tables(run: Run, coverage: Coverage, evidence: Evidence) -> None:
    for concept_id in coverage.gone.values():
        with run.attempt(concept_id):
            evidence.forget(concept_id)
            run.workspace.edit(concept_id, retire, why="the table is no longer in the source")


async def write_tables(run: Run, coverage: Coverage, evidence: Evidence) -> None:
    workspace, joins, old_starters = run.workspace, run.joins, await settle_traps(run, coverage)
    claims, stored = ClaimWriter(run.claims, run.catalog), CatalogStore(workspace.state)
    patterns = {ref: detected.patterns for ref, detected in run.detected.items()}
    layout = _layout(run)

    async def write(table: Table) -> None:
        concept_id, dataset_id = coverage.ids[table.ref], coverage.dataset_id(table)
        if table.problem and concept_id in workspace.concepts:
            return
        measured = evidence.current.get(table.ref) or Measurement("", "", Profile())
        detected = run.detected.get(table.ref, Detected())
        notes = column_notes(table.ref, measured.profile, joins.touching(table.ref), patterns)
        withheld = withheld_in(run, table)
        record = stored_record(workspace.state, concept_id) if withheld else None
        known = record.withheld if record else []

        def follows_advice(sql: str) -> bool:
            return not on_its_page(table.ref, review(sql, run.knowledge, rules=WARNINGS))

        def change(draft: Draft) -> None:
            concepts.state_table(draft, run.knowledge, table, measured, detected, notes, dataset_id)
            if table.ref in old_starters:
                concepts.replace_starter(draft, old_starters[table.ref], detected.starter)
            put_traps(draft, run, table)
            joins.put_lines(draft, table.ref)
            claims.put(draft, table)
            claims.put_lineage(draft, table)
            claims.put_examples(draft, table, follows_advice)
            if run.is_forced(concept_id) and run.model and draft.record.inputs:
                draft.record.inputs = DUE  # if this run ends early, a plain one does the rest

        declared = run.declared.by_ref[table.ref]
        stored.keep(
            run.declared.dataset_of(declared), replace(declared, view_sql=run.view_sql.get(table.ref, ""))
        )
        inputs = _inputs(run, table, layout, replace(measured, stamps={}), detected, notes, dataset_id)
        try:
            workspace.edit(concept_id, change, why="facts and figures", inputs=inputs)
        except DocumentError as error:
            workspace.unreadable[f"{concept_id}.md"] = error  # so that no model call is spent on it
            raise
        run.report.withheld += [each for each in withheld if each.column not in known]

    await run.each("Writing facts", {coverage.ids[table.ref]: table for table in coverage.covered}, write)
    notice_privacy(run, coverage)


def _layout(run: Run) -> str:
    """A fingerprint of what any document may show of other tables. Empty where the run is to redo them."""
    if run.force:
        return ""
    tables = [table.without_figures for table in run.catalog.tables]
    datasets = [replace(dataset, tables=()) for dataset in run.catalog.datasets]
    built = [
        (ref, said.tables) for ref in sorted(run.claims.tables) for said, _ in run.claims.said(ref, BuiltFrom)
    ]
    decisions = run.workspace.state.decisions
    settings = decisions.history(), decisions.renames, run.privacy.no_samples, run.workspace.version
    return fingerprint(tables, datasets, run.catalog.ids, built, settings)


def _inputs(run: Run, table: Table, layout: str, *figures: object) -> str:
    """Of a table's document. Empty if it also rests on the date, or on a review of queries."""
    ref, claims = table.ref, run.claims.on(table.ref)
    if not layout or any(isinstance(each.claim.statement, Deprecated | Example) for each in claims):
        return ""
    joins = [(join, run.joins.id_of(pair_of(join))) for join in run.joins.touching(ref)]
    place = run.layers.get(ref), run.view_sql.get(ref), run.joins.store.ties(ref)
    return fingerprint(layout, ref, figures, claims, joins, place)


def write_joins(run: Run, coverage: Coverage, evidence: Evidence) -> None:
    """Their own documents, and their lines in the tables that the run does not cover."""
    joins, left_alone = run.joins, coverage.absent.keys() - coverage.gone.keys()
    covered = {table.ref for table in coverage.covered}

    def is_due(pair: Pair) -> bool:
        """`--concept` leaves other joins alone, unless one may list orphans that are private by now."""
        may_list_orphans = any(join.match != 1 for join in joins.store.between(pair))
        return (
            not run.only or not covered.isdisjoint(pair) or may_list_orphans or joins.store.has_changed(pair)
        )

    pairs, layout = list(filter(is_due, joins.pairs)), _layout(run)
    ends = {ref for pair in pairs for ref in pair}
    for pair in filter(left_alone.isdisjoint, pairs):
        with run.attempt(joins.id_of(pair)):
            joins.save(pair, layout=layout)
    for name in evidence.current.keys() - covered:
        if not run.only or name in ends or joins.store.has_new_search(name):
            with run.attempt(coverage.ids[name]):
                joins.link_from(name)


def write_dataset_facts(run: Run, coverage: Coverage) -> None:
    documents, catalog = run.workspace.concepts, run.catalog

    def change(draft: Draft) -> None:
        listed = coverage.listed[draft.id]
        if coverage.gone:
            concepts.drop_broken_queries(draft, catalog)
        tables = {
            name: documents[name] for name in listed if name in documents and not documents[name].deprecated
        }
        concepts.state_dataset(draft, coverage.datasets[draft.id], catalog.dialect, tables)

    for concept_id in coverage.datasets:
        run.edit(concept_id, change, why="facts and tables")


def count_undescribed_columns(run: Run, coverage: Coverage) -> None:
    documents = (run.workspace.concepts.get(coverage.ids[table.ref]) for table in coverage.covered)
    entries = (entry for document in documents if document for entry in schema_entries(document.body))
    run.report.undescribed_columns = sum(not entry.description for entry in entries)
