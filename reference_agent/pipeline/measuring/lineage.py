"""The step that takes from the lineage what needs no query: layers, keys and descriptions."""

from collections.abc import Sequence
from contextlib import suppress

from reference_agent.catalog import Table
from reference_agent.catalog.claims import Claim, Description
from reference_agent.documents.descriptions.claimed import with_descriptions
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.errors import DocumentError
from reference_agent.evidence.lineage.descriptions import inherited_descriptions
from reference_agent.evidence.lineage.layers import layers_of
from reference_agent.evidence.profile.key_hints import key_hints
from reference_agent.pipeline.measuring.profiles import Evidence
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage


def follow_lineage(run: Run, coverage: Coverage, evidence: Evidence, by_dbt: Sequence[Claim]) -> Coverage:
    run.layers |= layers_of(run.catalog, run.lineage, by_dbt)
    evidence.key_hints = key_hints(run.catalog, run.lineage, run.layers, by_dbt)
    inherited = inherited_descriptions(run.catalog, run.lineage, run.layers, evidence.key_hints)
    if not inherited:
        return coverage

    def described(table: Table) -> Table:
        texts = inherited.get(table.ref, {})
        taken = _described_here(run, table) if texts else set()
        return with_descriptions(table, {name: text for name, text in texts.items() if name not in taken})

    coverage = coverage.with_tables(described)
    run.catalog = coverage.catalog
    return coverage


def _described_here(run: Run, table: Table) -> set[str]:
    """What a person or a dictionary says of the column itself counts for more."""
    taken = {said.column for said, _ in run.claims.said(table.ref, Description)}
    if (concept_id := run.catalog.ids.get(table.ref, "")) in run.workspace.concepts:
        with suppress(DocumentError):  # writing the facts reports it
            schema = SchemaTable(run.workspace.draft(concept_id))
            taken |= {name for name in table.by_name if name in schema and not schema.owns(name)}
    return taken
