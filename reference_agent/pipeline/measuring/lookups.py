"""The step that stores the labels of lookup tables, and removes those that may no longer be stored."""

import asyncio
from collections.abc import Collection
from dataclasses import replace

from reference_agent.catalog import Table, TableRef
from reference_agent.evidence.patterns.names_of_things import is_of_parties, label_columns, read_labels
from reference_agent.evidence.traps.subject import Subject, names
from reference_agent.pipeline.measuring.profiles import Evidence
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.store.cached import Cached
from reference_agent.store.lookups import LOOKUPS, LookupLabels, keep_labels
from reference_agent.store.state import fingerprint

VERSION = 1  # raise it when other labels would be stored


async def store_labels(
    run: Run, coverage: Coverage, evidence: Evidence, measured: Collection[TableRef]
) -> None:
    """`measured` names the tables that were profiled in this run."""
    state, stored = run.workspace.state, _without_private(run, coverage, evidence)
    if run.privacy.no_samples:
        return

    def cached(subject: Subject, labels: LookupLabels) -> Cached[LookupLabels]:
        figures = subject.profile.figures
        return Cached(LOOKUPS, labels, fingerprint(VERSION, names(label_columns(subject)), figures))

    async def read(subject: Subject) -> None:
        assert run.source
        found = read_labels(subject, label_columns(subject), run.source, run.privacy)
        labels = LookupLabels(subject.table.ref, await asyncio.to_thread(dict, found))
        keep_labels(state, labels)
        run.stamps(labels.table).keep(cached(subject, labels))

    due = {}
    for table in (table for table in coverage.covered if table.ref in evidence.current):
        ref, none = table.ref, LookupLabels(table.ref)
        subject = Subject(
            table, evidence.current[ref].profile, run.catalog.dialect, "", run.joins.touching(ref)
        )
        if not label_columns(subject):
            keep_labels(state, none)
        elif ref in measured or run.stamps(ref).is_due(cached(subject, stored.get(ref, none))):
            due[coverage.ids[ref]] = subject
    if due:
        await run.each("Reading labels", due, read)


def _without_private(run: Run, coverage: Coverage, evidence: Evidence) -> dict[TableRef, LookupLabels]:
    """It goes by what is stored, whichever tables the run covers, so it also finds what a merge brought."""
    state, kept = run.workspace.state, {}
    for key in sorted(state.keys_in(LOOKUPS)):
        labels = state.load(key, LookupLabels)
        table = coverage.catalog.by_ref.get(labels.table) if labels else None
        if not (labels and table):
            state.delete(key)
            continue
        private = _private_columns(run, evidence, table, labels)
        run.withdrawn.update(*(labels.columns[name] for name in private))
        public = {
            n: values for n, values in labels.columns.items() if n in table.by_name and n not in private
        }
        kept[table.ref] = replace(labels, columns=public)
        if public != labels.columns:
            keep_labels(state, kept[table.ref])
    return kept


def _private_columns(run: Run, evidence: Evidence, table: Table, labels: LookupLabels) -> set[str]:
    if run.privacy.no_samples or is_of_parties(table):
        return set(labels.columns)
    private = evidence.private.of(table)
    return {name for name in labels.columns if name in private or (table.ref, name) in run.privacy.of_people}
