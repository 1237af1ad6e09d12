"""What documentation claims, tested against tonight's measurements. It needs no page and no model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from reference_agent.documents.joins import pair_of
from reference_agent.documents.notes import NOTES
from reference_agent.documents.page_records import PageRecord, PageRecords
from reference_agent.documents.value_lists import disagreement
from reference_agent.okf import markup
from reference_agent.okf.markup import percent
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.web_filing import origin_in
from reference_agent.store.citations import cite
from reference_agent.store.draft import Draft
from reference_agent.store.state import fingerprint

LOWEST_AGREEING_MATCH = 0.9

_GROUP = "disagreement"
_DISAGREES = "the documentation disagrees with the data"


@dataclass(frozen=True)
class _Claim:
    key: str
    subject: str
    shown_in: tuple[str, ...]
    page: PageRecord
    difference: str | None  # empty if the data agrees; None if it was not looked at tonight


def check_documentation(run: Run) -> None:
    """Show each disagreement in its documents and in the report, and remove those that have ended."""
    concepts = run.workspace.concepts
    claims: dict[str, dict[str, _Claim]] = defaultdict(dict)
    for record in PageRecords(run.workspace).all():
        for claim in (*_value_claims(run, record), *_join_claims(run, record)):
            for concept_id in claim.shown_in:
                claims[concept_id].setdefault(claim.key, claim)
            if claim.difference:
                run.notice(claim.shown_in[0], f"{claim.subject}: {_DISAGREES}. {claim.difference}")
    for concept_id, document in list(concepts.items()):
        found = claims[concept_id]
        is_due = _DISAGREES in document.body or any(claim.difference for claim in found.values())
        if is_due and (
            not run.only or concept_id in run.only or concept_id not in run.warehouse.catalog.by_id
        ):
            with run.attempt(concept_id):
                run.workspace.edit(concept_id, partial(_show, claims=found), why="documentation against data")


def _show(draft: Draft, claims: dict[str, _Claim]) -> None:
    lines = {
        key: line
        for key, line in draft.own_items(NOTES, _GROUP).items()
        if key in claims and claims[key].difference is None
    }
    for key, claim in claims.items():
        if claim.difference:
            marker = cite(draft, origin_in(draft, claim.page))
            lines[key] = f"{claim.subject}: {_DISAGREES}.{marker} {claim.difference}"
    with draft.only_figures():
        draft.put_items(NOTES, _GROUP, lines)


def _value_claims(run: Run, record: PageRecord) -> Iterator[_Claim]:
    for listed in record.value_lists:
        table = run.warehouse.catalog.by_id.get(listed.concept_id)
        profile = run.warehouse.profiles.get(table.ref) if table else None
        yield _Claim(
            key=fingerprint(listed.concept_id, listed.column, sorted(listed.values)),
            subject=markup.code(f"{table.ref}.{listed.column}" if table else listed.column),
            shown_in=(listed.concept_id, listed.reference),
            page=record,
            difference=disagreement(listed.values, listed.column, profile) if profile else None,
        )


def _join_claims(run: Run, record: PageRecord) -> Iterator[_Claim]:
    for stated in record.joins:
        for join in filter(stated.is_same, run.joins.touching(stated.table)):
            if join.match is not None and join.match < LOWEST_AGREEING_MATCH:
                yield _Claim(
                    key=fingerprint(join.identity),
                    subject=markup.code(f"{join.table}.{', '.join(join.columns)}"),
                    shown_in=(run.joins.id_of(pair_of(join)),),
                    page=record,
                    difference=f"Only {percent(join.match)} of the rows find a parent by this join.",
                )
