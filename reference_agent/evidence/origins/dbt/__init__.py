"""A dbt project's manifest as claims. It is read as plain JSON: dbt need not be installed."""

from reference_agent.catalog.claims import Claim, Personal
from reference_agent.errors import UsageError
from reference_agent.evidence.origins.dbt.assertions import (
    assertion_claims,
    made_by,
    unknown_tests,
    unreadable_tests,
)
from reference_agent.evidence.origins.dbt.lineage import model_sql
from reference_agent.evidence.origins.dbt.manifest import load_manifest
from reference_agent.evidence.origins.dbt.meaning import mark_claims, meaning_claims
from reference_agent.evidence.origins.dbt.metrics import metric_claims
from reference_agent.evidence.origins.dbt.project import Project
from reference_agent.evidence.origins.dbt.revisions import Revisions
from reference_agent.evidence.origins.protocol import OriginInput, OriginReport
from reference_agent.okf import markup


def read(given: OriginInput) -> OriginReport | None:
    path, schemas = given.options.dbt, given.options.dbt_schemas
    if path is None:
        if schemas:
            raise UsageError("--dbt-schema maps the schemas of a manifest. Name one with --dbt.")
        return None
    project = Project(load_manifest(path), given.catalog, schemas)
    if not project.tables:
        raise UsageError(f"--dbt {path} matches no table. {project.both_sides()}")
    marks = list(mark_claims(project))
    claims = [*meaning_claims(project), *marks, *assertion_claims(project), *metric_claims(project)]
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
        kinds = markup.codes(sorted(unknown), 8)
        skipped = markup.count(unknown.total(), "dbt test")
        notices.append((path.name, f"Skipped {skipped} of a kind that is not known: {kinds}."))

    named = set(project.refs.values())

    def keeps(claim: Claim) -> bool:
        """A mark stays with its table's values, whether the model is removed or built for another target."""
        has_joined_the_catalog = (
            claim.place.address in project.tables and claim.table not in given.catalog.by_ref
        )
        is_mark = isinstance(claim.statement, Personal)
        return is_unread(claim) or (is_mark and not (claim.table in named or has_joined_the_catalog))

    models = model_sql(project, {claim.place.address for claim in marks})
    return OriginReport(claims, notices, keeps, models, Revisions(project).known_project())
