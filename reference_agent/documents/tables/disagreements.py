"""The notes that say where the data refutes documentation."""

from collections.abc import Iterable

from reference_agent.catalog import Catalog, Join, Origin
from reference_agent.catalog.claims import CheckedClaim, Claim, JoinsTo, Obstacle, Outcome, Values
from reference_agent.documents.pages.notes import NOTES
from reference_agent.evidence.claims import wording
from reference_agent.store.citations import cite, seen_from
from reference_agent.store.draft import Draft
from reference_agent.store.state import fingerprint

_GROUP = "disagreement"


def is_disagreement(checked: CheckedClaim) -> bool:
    return checked.verdict.outcome is Outcome.REFUTED and checked.claim.origin.is_documentation


def stated_join(claim: Claim) -> Join | None:
    """The join of which a page speaks. Its verdict stands in the join's document, and not in the table's."""
    said = claim.statement
    if isinstance(said, JoinsTo) and claim.origin is Origin.PAGE:
        return Join(claim.table, said.columns, said.to_table, said.to_columns, Origin.PAGE)
    return None


def put_disagreements(draft: Draft, claims: Iterable[CheckedClaim], catalog: Catalog) -> None:
    """Make these the document's disagreements. One whose table was not looked at stays as it stands."""
    present, lines = draft.own_items(NOTES, _GROUP), dict[str, str]()
    for checked in claims:
        claim = checked.claim
        if stated_join(claim) and draft.id in catalog.by_id:
            continue
        if is_disagreement(checked) and (key := _key(claim, catalog)) not in lines:
            is_cited = claim.origin is Origin.PAGE and claim.place.address
            marker = cite(draft, seen_from(draft, claim.place.address, claim.place.title)) if is_cited else ""
            lines[key] = wording.disagreement(checked, marker)
        elif present and _awaits_figures(checked) and (key := _key(claim, catalog)) in present:
            lines.setdefault(key, present[key])
    with draft.only_figures():
        draft.put_items(NOTES, _GROUP, lines)


def _awaits_figures(checked: CheckedClaim) -> bool:
    verdict = checked.verdict
    return verdict.outcome is Outcome.UNCHECKED and verdict.obstacle in (None, Obstacle.NOT_MEASURED)


def _key(claim: Claim, catalog: Catalog) -> str:
    """The key of a disagreement's line. Existing bundles hold the keys for pages, so those must stay."""
    said = claim.statement
    if isinstance(said, Values) and claim.origin is Origin.PAGE:
        return fingerprint(catalog.ids.get(claim.table), said.column, sorted(said.values))
    join = stated_join(claim)
    return fingerprint(join.identity) if join else fingerprint(claim.origin, said)
