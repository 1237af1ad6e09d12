"""Which Reference holds a metric that an origin gives. A definition's name is the stem of its file."""

from collections import defaultdict
from contextlib import suppress
from functools import partial

from reference_agent.catalog import Origin
from reference_agent.catalog.claims import Claim, Metric
from reference_agent.catalog.definitions import definition_name
from reference_agent.documents.definitions.fields import DEFINITION_KEY, name_of
from reference_agent.documents.pages.submission import ReferenceKind, folder
from reference_agent.documents.retirement import hand_on
from reference_agent.errors import DocumentError
from reference_agent.okf import ids
from reference_agent.okf.document import Document
from reference_agent.store.citations import Citation, known_markers, listed_citations
from reference_agent.store.draft import OVERVIEW, Draft
from reference_agent.store.workspace import Workspace

SCHEMES = tuple(f"{origin}:" for origin in Origin if origin is not Origin.DATA)  # of `citation`

_PART = f"field:{DEFINITION_KEY}"


def citation(claim: Claim, metric: Metric) -> Citation:
    """Not a page's own address, under which the page's other passages stand."""
    address = claim.place.address if claim.origin is Origin.DBT else metric.name
    return Citation(f"{claim.origin}:{address}".replace(" ", "%20"), claim.origin.speaker)


def kind_of(metric: Metric) -> ReferenceKind:
    return "glossary" if metric.defined_as and metric.defined_as.is_segment else "metric"


def was_claimed(document: Document) -> bool:
    if document.text("type") != "Reference" and DEFINITION_KEY not in document.fields:
        return False
    is_cited = any(str(source.get("resource")).startswith(SCHEMES) for source in document.sources)
    return is_cited or any(f"(`{scheme}" in document.body for scheme in SCHEMES)


def give_to_a_person(draft: Draft) -> None:
    """A definition that was edited no longer names the origin that gave it."""
    entry = draft.document.fields.get(DEFINITION_KEY)
    is_edited = draft.memo(_PART) and not draft.owns_field(DEFINITION_KEY)
    if is_edited and isinstance(entry, dict) and "origin" in entry:
        draft.document.set(DEFINITION_KEY, {key: text for key, text in entry.items() if key != "origin"})


class Homes:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._named: dict[str, list[str]] = defaultdict(list)
        self._citing: dict[str, Draft] = {}  # by the resource that it cites
        self.drafts: dict[str, Draft] = {}  # of the documents that an origin has written in
        for concept_id, document in sorted(workspace.concepts.items(), key=_preference):
            is_reference = document.text("type") == "Reference" or DEFINITION_KEY in document.fields
            if is_reference or concept_id.startswith(f"{folder('metric')}/"):
                self._named[name_of(concept_id)].append(concept_id)
            if was_claimed(document):
                with suppress(DocumentError):  # `lint` reports it
                    self._enter(workspace.draft(concept_id))

    def of(self, claim: Claim, metric: Metric) -> str | None:
        """None if a person has deleted it. One whose file a person has renamed stays there."""
        name, workspace = definition_name(metric.name), self._workspace
        old = self._citing.get(citation(claim, metric).resource)
        if old and (old.memo(_PART) or not metric.defined_as or name_of(old.id) == name):
            return old.id
        if self._named[name]:
            return self._named[name][0]
        home = folder(kind_of(metric))
        new, titled = ids.new_id(home, name.replace("_", "-")), ids.new_id(home, ids.slug(metric.title))
        self._named[name] += [] if workspace.was_deleted(new) or workspace.was_deleted(titled) else [new]
        return next(iter(self._named[name]), None)

    def follow(self, claim: Claim, metric: Metric, home: str) -> None:
        """Bring the text of a file that is named otherwise, such as by the metric's title, to its home."""
        workspace, own = self._workspace, citation(claim, metric).resource
        old = self._citing.get(own)
        if old and home not in workspace.concepts and [c.resource for c in _cited(old)] == [own]:
            why = "named as its definition is"
            workspace.edit(home, lambda draft: draft.become(workspace.draft(old.id)), why=why)
            workspace.edit(old.id, partial(hand_on, successor=home), why=why)

    def _enter(self, draft: Draft) -> None:
        self.drafts[draft.id] = draft
        for each in _cited(draft):
            self._citing.setdefault(each.resource, draft)


def _cited(draft: Draft) -> list[Citation]:
    text = draft.section_text(OVERVIEW)
    return [each for each in listed_citations(draft) if any(m in text for m in known_markers(draft, each))]


def _preference(item: tuple[str, Document]) -> tuple[bool, bool, bool, str]:
    concept_id, document = item
    is_a_metric = concept_id.startswith(f"{folder('metric')}/")
    return document.deprecated, DEFINITION_KEY not in document.fields, not is_a_metric, concept_id
