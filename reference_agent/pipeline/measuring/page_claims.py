"""What pages claim. Their records hold it, so testing it again needs no page and no model."""

from collections.abc import Iterator
from dataclasses import replace

from reference_agent.catalog import Catalog, Origin
from reference_agent.catalog.claims import Claim, Deprecated, JoinsTo, Place, UsualFilter, Values
from reference_agent.documents.pages.records import PageRecord, PageRecords
from reference_agent.evidence.claims.checking import check
from reference_agent.evidence.claims.screening import Screen
from reference_agent.pipeline.measuring.verdicts import keep_verdicts, on_other_figures
from reference_agent.pipeline.run import Run


def take_page_claims(run: Run) -> None:
    catalog, screen = run.catalog, Screen(run.knowledge)
    claims = (claim for record in PageRecords(run.workspace).all() for claim in _claims_in(record, catalog))
    visible = (claim for claim in claims if claim.table in catalog.by_ref and screen(claim) is claim)
    run.claims.replace(Origin.PAGE, visible, lambda claim: claim.table in catalog.by_ref)


def check_page_claims(run: Run) -> None:
    """Take in and test what the pages that were just read claim."""
    take_page_claims(run)
    for ref in sorted(run.claims.tables):
        by_pages = [checked.claim for checked in run.claims.on(ref) if checked.claim.origin is Origin.PAGE]
        if not (by_pages and (table := run.catalog.by_ref.get(ref))):
            continue
        outdated = on_other_figures(run, table)
        if claims := [claim for claim in by_pages if is_free_to_check(claim) or claim in outdated]:
            keep_verdicts(run, table, claims, check(claims, table, run.knowledge, run.source))


def is_free_to_check(claim: Claim) -> bool:
    """A page's lists and joins are only compared with figures that were measured anyway."""
    return claim.origin is Origin.PAGE and isinstance(claim.statement, Values | JoinsTo)


def _claims_in(record: PageRecord, catalog: Catalog) -> Iterator[Claim]:
    place = Place(record.address, record.title)
    for listed in record.value_lists:
        if table := catalog.by_id.get(listed.concept_id):
            values = Values(listed.column, listed.values)
            yield Claim(table.ref, values, Origin.PAGE, replace(place, concept=listed.reference))
    for join in record.joins:
        yield Claim(
            join.table, JoinsTo(join.columns, join.to_table, join.to_columns, join.on), Origin.PAGE, place
        )
    for advice in record.advice:
        table, successor = catalog.by_id.get(advice.concept_id), catalog.by_id.get(advice.superseded_by)
        if table and advice.filter:
            yield Claim(table.ref, UsualFilter(advice.filter), Origin.PAGE, place)
        if table and advice.deprecated:
            yield Claim(
                table.ref, Deprecated(superseded_by=successor.ref if successor else None), Origin.PAGE, place
            )
