"""The steps that say what privacy withholds, and where it had to guess."""

from functools import partial

from reference_agent.catalog import Reason, Table, TableRef
from reference_agent.catalog.privacy import Privacy
from reference_agent.documents.privacy.prose_removal import finder
from reference_agent.evidence.privacy.columns import (
    matches_choice,
    private_columns,
    released_columns,
    spellings,
    withheld_columns,
)
from reference_agent.okf.markup import codes
from reference_agent.pipeline.report import WithheldColumn
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage

_listed = partial(codes, most=20)


def withheld_in(run: Run, table: Table) -> list[WithheldColumn]:
    """Each private column of a table of the source, with the reason."""
    concept_id, privacy = run.catalog.ids[table.ref], run.privacy
    reasons = withheld_columns(table, run.knowledge.profile(table), privacy)
    names = (name for name in table.by_name if name in reasons)
    return [entry(concept_id, table.ref, name, reasons[name], privacy) for name in names]


def entry(concept_id: str, table: TableRef, column: str, reason: Reason, privacy: Privacy) -> WithheldColumn:
    link = privacy.followed.get((table, column))
    source = ".".join(link.source) if link and link.source and link.reason is reason else ""
    return WithheldColumn(concept_id, column, reason, source)


def notice_privacy(run: Run, coverage: Coverage) -> None:
    """Say where privacy could not do as it was asked, or had to guess."""
    privacy = run.privacy
    for table in coverage.covered:
        concept_id, reasons = coverage.ids[table.ref], private_columns(table, privacy)
        if untraced := [name for name, reason in reasons.items() if reason is Reason.UNTRACED]:
            remedy = "" if table.view_sql else "Give --dbt a manifest from `dbt compile` or `dbt build`. "
            run.notice(
                concept_id,
                f"It is made from private data, and {_listed(untraced)} cannot be traced, so the values are "
                f"withheld. {remedy}--public-column releases a harmless column.",
            )
        released = released_columns(table, privacy)
        if kept := sorted(name for name in released if reasons.get(name) is Reason.POLICY):
            run.notice(concept_id, f"--public-column does not release {_listed(kept)}: a policy protects it.")
        if kept := [name for name in reasons if name not in released and _is_asked_for(table, name, privacy)]:
            run.notice(
                concept_id,
                f"A wildcard does not release {_listed(kept)}, which --private-column named. Name it too.",
            )


def notice_quoted_values(run: Run) -> None:
    """People's text and what pages say are not the tool's to change."""
    if run.privacy.no_samples or not (secrets := finder(run.withdrawn)):
        return
    for concept_id, document in run.workspace.concepts.items():
        if secrets.search(str(document)):
            run.notice(concept_id, "Text by others quotes a value that is now withheld.")


def _is_asked_for(table: Table, name: str, privacy: Privacy) -> bool:
    """Whether a `--public-column` covers it, and no `--private-column` of this very run."""

    def is_among(globs: tuple[str, ...]) -> bool:
        return any(
            matches_choice(each, glob) for glob in globs for each in spellings(table, table.by_name[name])
        )

    return is_among(privacy.public_columns) and not is_among(privacy.private_columns)
