"""A dbt project's manifest as claims. It is read as plain JSON: dbt need not be installed."""

from reference_agent.catalog.claims import Claim, Personal
from reference_agent.errors import UsageError
from reference_agent.evidence.providers.dbt.assertions import (
    assertion_claims,
    made_by,
    unknown_tests,
    unreadable_tests,
)
from reference_agent.evidence.providers.dbt.lineage import inherited_marks
from reference_agent.evidence.providers.dbt.manifest import load_manifest
from reference_agent.evidence.providers.dbt.meaning import meaning_claims
from reference_agent.evidence.providers.dbt.metrics import metric_claims
from reference_agent.evidence.providers.dbt.project import Project
from reference_agent.evidence.providers.protocol import Given, Reading
from reference_agent.okf import markup


def read(given: Given) -> Reading | None:
    path, schemas = given.options.dbt, given.options.dbt_schemas
    if path is None:
        if schemas:
            raise UsageError("--dbt-schema maps the schemas of a manifest. Name one with --dbt.")
        return None
    project = Project(load_manifest(path), given.catalog, schemas)
    if not project.tables:
        raise UsageError(f"--dbt {path} matches no table. {project.both_sides()}")
    claims = [*meaning_claims(project), *assertion_claims(project), *metric_claims(project)]
    claims += list(inherited_marks(claims, given.catalog))
    notices: list[tuple[str, str]] = [
        (ref, f"dbt names columns that the table lacks: {markup.some(sorted(map(markup.code, names)), 8)}.")
        for ref, names in project.missing_columns.items()
    ]
    if advice := project.advice():
        notices.append((path.name, f"Some models have the names of tables in other schemas. {advice}"))

    if unread := unreadable_tests(project):
        # Not their names, which dbt makes from the values that they list.
        lack = f"The manifest lacks the arguments of {markup.count(len(unread), 'dbt test')}"
        notices.append((path.name, f"{lack}, or has templates there. What they claimed before stays."))
    is_unread = made_by(project, unread)

    if unknown := unknown_tests(project):
        kinds = markup.some([markup.code(kind) for kind in sorted(unknown)], 8)
        skipped = markup.count(unknown.total(), "dbt test")
        notices.append((path.name, f"Skipped {skipped} of a kind that is not known: {kinds}."))

    def keeps(claim: Claim) -> bool:
        """A manifest of another target must not make a marked column public."""
        node_id = claim.place.address
        is_unmatched = node_id in project.manifest.by_id and node_id not in project.tables
        return is_unmatched and isinstance(claim.statement, Personal)

    return Reading(claims, notices, lambda claim: keeps(claim) or is_unread(claim))
