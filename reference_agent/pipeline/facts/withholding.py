"""The steps that say what privacy withholds, and that reach the documents which a run does not rewrite."""

from functools import partial

from reference_agent.catalog import Catalog, Join, Profile, Reason, Table
from reference_agent.documents.concepts import ALL_VALUES
from reference_agent.documents.dropped_values import remove_values, shown_values
from reference_agent.evidence.patterns import lookup
from reference_agent.evidence.privacy.columns import private_columns, released_columns
from reference_agent.evidence.privacy.settings import Privacy
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.okf.errors import DocumentError
from reference_agent.okf.markup import code, some
from reference_agent.pipeline.measuring.dropped import DroppedTables
from reference_agent.pipeline.report import Withheld
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.store.draft import Draft

_DECREED = (Reason.POLICY, Reason.CHOICE, Reason.MARK)  # which can come after the figures
_NAMED = 20  # columns in a notice


def withheld_in(run: Run, table: Table) -> list[Withheld]:
    """Each private column of a table of the source, with the reason."""
    privacy, profile = run.warehouse.privacy, run.warehouse.profiles.get(table.ref, Profile())
    measured = {name: figures.private for name, figures in profile.columns.items() if figures.private}
    reasons = measured | private_columns(table, privacy)
    concept_id = run.warehouse.catalog.ids[table.ref]
    return [
        _entry(concept_id, table, name, reasons[name], privacy) for name in table.by_name if name in reasons
    ]


def notice_privacy(run: Run, coverage: Coverage) -> None:
    """Say where privacy could not do as it was asked, or had to guess."""
    privacy, covered = run.warehouse.privacy, {table.ref for table in coverage.covered}
    for concept_id, table in coverage.catalog.by_id.items():
        reasons = private_columns(table, privacy)
        if table.ref not in covered:
            is_ours = coverage.catalog.dataset_of(table).is_asked_for
            if is_ours and reasons and (shown := sorted(reasons.keys() - _recorded(run, concept_id))):
                run.notice(
                    concept_id,
                    f"{_listed(shown)} became private, but this run leaves the table out, so its document "
                    "may still show the values. Run once without --include, --exclude or --concept.",
                )
            continue
        if untraced := [name for name, reason in reasons.items() if reason is Reason.UNTRACED]:
            run.notice(
                concept_id,
                f"The view reads private data, and {_listed(untraced)} cannot be traced, so the values are "
                "withheld. --public-column releases a harmless column.",
            )
        if kept := sorted(n for n in released_columns(table, privacy) if reasons.get(n) is Reason.POLICY):
            run.notice(concept_id, f"--public-column does not release {_listed(kept)}: a policy protects it.")


def withhold_in_dropped_tables(run: Run, coverage: Coverage, dropped: DroppedTables) -> None:
    """Judge their documents by today's names, values, flags, views and joins, as if they were still there."""
    catalog = dropped.beside(run.warehouse.catalog)
    for ref in sorted(coverage.gone.keys() & dropped.tables.keys()):
        table, concept_id = dropped.tables[ref], coverage.gone[ref]
        labelled = [j.columns[0] for j in dropped.joins if j.table == ref and _hides_labels(run, catalog, j)]
        with run.attempt(concept_id):
            change = partial(_withhold, run=run, catalog=catalog, table=table, labelled=labelled)
            run.workspace.edit(concept_id, change, why="values withheld")


def _hides_labels(run: Run, catalog: Catalog, join: Join) -> bool:
    """Whether the parent may have been a lookup table, whose labels stand beside the child's values."""
    parent, profile = catalog.by_ref.get(join.to_table), run.warehouse.profiles.get(join.to_table, Profile())
    reasons = private_columns(parent, run.warehouse.privacy).values() if parent else ()
    return (profile.rows or 0) <= lookup.MOST_ROWS and any(reason in _DECREED for reason in reasons)


def _withhold(draft: Draft, run: Run, catalog: Catalog, table: Table, labelled: list[str]) -> None:
    privacy, record = run.warehouse.privacy, draft.record
    if ALL_VALUES in record.withheld:
        return
    shown, released = shown_values(draft, table), released_columns(table, privacy)
    reasons = {
        name: Reason.VALUES
        for name, values in shown.items()
        if name not in released and holds_private_value(values, name)
    }
    reasons |= {name: reason for name, reason in private_columns(table, privacy).items() if name in shown}
    if reasons:
        remove_values(draft, catalog, table, list(reasons), "private")
        record.withheld = sorted({*record.withheld, *reasons})
        run.report.withheld += [_entry(draft.id, table, *each, privacy) for each in reasons.items()]
    others = [name for name in shown if name not in reasons]
    if privacy.no_samples:
        remove_values(draft, catalog, table, others, "")
        record.withheld = sorted({*record.withheld, ALL_VALUES})
    elif with_labels := [name for name in others if name in labelled and shown[name]]:
        remove_values(draft, catalog, table, with_labels, "")


def _entry(concept_id: str, table: Table, column: str, reason: Reason, privacy: Privacy) -> Withheld:
    link = privacy.followed.get((table.ref, column))
    source = ".".join(link.source) if link and link.source and link.reason is reason else ""
    return Withheld(concept_id, column, reason, source)


def _recorded(run: Run, concept_id: str) -> set[str]:
    try:
        return set(run.workspace.draft(concept_id).record.withheld)
    except DocumentError:
        return set()


def _listed(columns: list[str]) -> str:
    return some([code(name) for name in columns], _NAMED)
