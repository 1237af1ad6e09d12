"""Metrics that an origin defines, as References that their tables link to."""

from collections import defaultdict
from functools import partial

from reference_agent.catalog import Origin
from reference_agent.catalog.claims import CheckedClaim, Metric, Outcome, Place
from reference_agent.documents.descriptions.claimed import citation_of
from reference_agent.documents.pages.records import PageRecords
from reference_agent.documents.pages.references import ReferenceIds, put_backlink, put_reference
from reference_agent.documents.pages.submission import Reference, sql_standing
from reference_agent.documents.reading.view import with_stated_traps
from reference_agent.evidence.review import review
from reference_agent.findings import Finding
from reference_agent.okf import markup
from reference_agent.okf.document import Document
from reference_agent.pipeline.run import Run
from reference_agent.sql.checks import WARNINGS
from reference_agent.store.citations import known_markers, listed_citations
from reference_agent.store.draft import OVERVIEW, Draft
from reference_agent.store.workspace import Workspace

_USED_BY = "Used by"
# Of the citations that `citation_of` gives.
_SCHEMES = tuple(f"{origin}:" for origin in Origin if origin is not Origin.DATA)

_Said = tuple[Origin, Place, Reference]


def write_metrics(run: Run) -> None:
    """A Reference whose metric is no longer defined loses that text, and is deprecated if none is left."""
    workspace = run.workspace
    claimed = [(c, c.claim.statement) for c in run.claims if isinstance(c.claim.statement, Metric)]
    earlier = [name for name, document in workspace.concepts.items() if _was_claimed(document)]
    if not (claimed or earlier):
        return
    said: list[_Said] = []
    knowledge = with_stated_traps(run.knowledge, workspace.concepts)
    for checked, metric in claimed:
        runs = checked.verdict.outcome is Outcome.HOLDS
        warnings = review(metric.sql, knowledge, rules=WARNINGS) if runs else []
        # What the team wrote down stays, with a warning. What history says is no more than its query.
        if checked.claim.origin.is_documentation or (runs and not warnings):
            place = checked.claim.place if checked.claim.origin is Origin.DBT else Place(metric.name)
            said.append((checked.claim.origin, place, _reference(run, checked, metric, warnings)))
    wanted = _by_reference(workspace, said)
    by_pages: dict[str, set[str]] = defaultdict(set)
    for record in PageRecords(workspace).all():
        for name, users in record.references.items():
            by_pages[name].update(users)
    for reference_id in sorted({*wanted, *earlier}):
        if reference_id in workspace.concepts or not workspace.was_deleted(reference_id):
            with run.attempt(reference_id):
                _write(run, reference_id, wanted[reference_id], by_pages[reference_id])


def _by_reference(workspace: Workspace, said: list[_Said]) -> defaultdict[str, list[_Said]]:
    """Two origins share the Reference of a title, but two metrics of one origin never do."""
    ids, homes = ReferenceIds(workspace), dict[int, str]()
    used = defaultdict[Origin, set[str]](set)
    # Each stays where it is cited, so that a newcomer takes no other's file.
    for at, (origin, place, reference) in enumerate(said):
        for concept_id in ids.known_as(reference.title):
            draft = workspace.draft(concept_id)
            markers = known_markers(draft, citation_of(draft, origin, place))
            if concept_id not in used[origin] and any(m in draft.section_text(OVERVIEW) for m in markers):
                homes[at] = concept_id
                used[origin].add(concept_id)
                break
    wanted = defaultdict[str, list[_Said]](list)
    for at, (origin, place, reference) in enumerate(said):
        concept_id = homes.get(at) or ids.id_for(reference, place.title or place.address, used[origin])
        used[origin].add(concept_id)
        wanted[concept_id].append(said[at])
    return wanted


def _was_claimed(document: Document) -> bool:
    if document.text("type") != "Reference":
        return False
    is_cited = any(str(source.get("resource")).startswith(_SCHEMES) for source in document.sources)
    return is_cited or any(f"(`{scheme}" in document.body for scheme in _SCHEMES)


def _write(run: Run, reference_id: str, said: list[_Said], other_users: set[str]) -> None:
    workspace = run.workspace
    named = other_users.union(*(reference.concepts for _, _, reference in said))
    users = sorted(named & workspace.concepts.keys())

    def link(concept_id: str, is_cited: bool) -> None:
        change = partial(put_backlink, workspace=workspace, reference_id=reference_id, is_cited=is_cited)
        run.edit(concept_id, change, why="metrics")

    def change(draft: Draft) -> None:
        by_citation = defaultdict(list)
        for origin, place, reference in said:
            by_citation[citation_of(draft, origin, place)].append(reference)
        current = {citation.resource for citation in by_citation}
        for citation in listed_citations(draft):
            if citation.resource.startswith(_SCHEMES) and citation.resource not in current:
                put_reference(draft, citation, [])
        for citation, references in by_citation.items():
            put_reference(draft, citation, references)
        draft.put_links(_USED_BY, {name: draft.link(workspace.title(name), name) for name in users})

    # The Reference's own list is the only memory of who links to it, so that list changes last.
    for concept_id in workspace.draft(reference_id).own_items(_USED_BY, f"link:{_USED_BY}"):
        if concept_id not in users and concept_id in workspace.concepts:
            link(concept_id, is_cited=False)
    workspace.edit(reference_id, change, why="metrics")
    for concept_id in users:
        link(concept_id, is_cited=True)


def _sentence(text: str) -> str:
    return f"{text}." if text[-1:].isalnum() else text


def _reference(run: Run, checked: CheckedClaim, metric: Metric, warnings: list[Finding]) -> Reference:
    ids, claim = run.catalog.ids, checked.claim
    title = markup.shortened(metric.title or metric.name, 120)
    origin = f"The metric {markup.code(metric.name)}, from {claim.origin.speaker}."
    sentences = [markup.literal(_sentence(metric.description)), origin, markup.literal(metric.definition)]
    is_sound = checked.verdict.outcome is Outcome.HOLDS
    if metric.sql and not is_sound:
        sentences.append(
            "It has no query here, since the one made from its definition did not pass the checks."
        )
        sentences.append(markup.literal(markup.one_line(checked.verdict.detail)))
    return Reference(
        kind="metric",
        title=title,
        description=markup.shortened(metric.description or f"{title}, from {claim.origin.speaker}.", 300),
        body=" ".join(filter(None, sentences)),
        concepts=tuple(ids[ref] for ref in (claim.table, *metric.other_tables) if ref in ids),
        sql=metric.sql if is_sound else "",
        sql_standing=sql_standing(warnings, was_run=True),
    )
