"""Descriptions that other origins give: the strongest is the description, and the others are notes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from reference_agent.catalog import Origin, Table
from reference_agent.catalog.claims import CheckedClaim, Claim, Description, Place
from reference_agent.documents.descriptions.guesses import put_dictionary_text
from reference_agent.documents.descriptions.labels import is_only_labelled
from reference_agent.documents.pages.notes import Note, put_notes
from reference_agent.evidence.claims.disputes import says_the_same
from reference_agent.okf import markup
from reference_agent.store.citations import Citation, listed_citations, seen_from
from reference_agent.store.draft import Draft
from reference_agent.store.state import fingerprint

_CITED = "cited for descriptions"


def described(table: Table, claims: Sequence[CheckedClaim]) -> Table:
    """The table with the descriptions that its source lacks, from origins of the source's own rank."""
    texts: dict[str, str] = {}
    for checked in claims:
        said, origin = checked.claim.statement, checked.claim.origin
        if (
            isinstance(said, Description)
            and origin.rank == Origin.SOURCE.rank
            and origin is not Origin.SOURCE
        ):
            texts.setdefault(said.column, said.text)
    return with_descriptions(table, texts)


def with_descriptions(table: Table, texts: Mapping[str, str]) -> Table:
    """Where it has none. They go by column, and the table's own by the empty name."""
    if not texts:
        return table
    columns = (
        c if c.description.strip() else replace(c, description=texts.get(c.name, "")) for c in table.columns
    )
    description = table.description if table.description.strip() else texts.get("", "")
    return replace(table, description=description, columns=tuple(columns))


def source_claims(table: Table, claims: Sequence[CheckedClaim]) -> list[Claim]:
    """The source's own descriptions of what another origin describes too, so that the two can be compared."""
    own = {"": table.description} | {column.name: column.description for column in table.columns}
    others = (c.claim.statement for c in claims if c.claim.origin not in (Origin.SOURCE, Origin.MODEL))
    columns = dict.fromkeys(said.column for said in others if isinstance(said, Description))
    texts = ((name, own.get(name, "").strip()) for name in columns)
    return [Claim(table.ref, Description(text, name), Origin.SOURCE) for name, text in texts if text]


def put_claimed_notes(draft: Draft, table: Table, claims: Sequence[CheckedClaim]) -> None:
    """Cite each description that adds to the strongest, and take back those that are no longer made."""
    put_dictionary_text(draft, claims)
    strongest: dict[str, str] = {}
    notes: dict[Citation, list[Note]] = defaultdict(list)
    for checked in claims:
        claim, said = checked.claim, checked.claim.statement
        if not isinstance(said, Description) or (said.column and said.column not in table.by_name):
            continue
        if claim.origin is Origin.MODEL and not is_only_labelled(table.by_name[said.column]):
            continue
        if said.column not in strongest and claim.origin.rank == Origin.SOURCE.rank:
            strongest[said.column] = said.text
        elif not _is_within(said.text, strongest.get(said.column, "")):
            notes[citation_of(draft, claim.origin, claim.place)].append(
                Note(markup.literal(said.text), said.column)
            )
    earlier = (draft.memo(_CITED) or "").split()
    for citation in listed_citations(draft) if earlier else ():
        if _hash(citation) in earlier and _hash(citation) not in map(_hash, notes):
            put_notes(draft, citation, [])
    for citation, its_notes in notes.items():
        put_notes(draft, citation, its_notes)
    draft.set_memo(_CITED, " ".join(sorted(map(_hash, notes))))


def citation_of(draft: Draft, origin: Origin, place: Place) -> Citation:
    """A place that is no file or page is cited by a URI such as `dbt:model.shop.orders`."""
    if origin in (Origin.PAGE, Origin.DICTIONARY):
        return seen_from(draft, place.address, place.title)
    return Citation(f"{origin}:{place.address}".replace(" ", "%20"), origin.speaker)


def _is_within(text: str, stronger: str) -> bool:
    return len(text) <= len(stronger) + 2 and says_the_same(text, stronger)


def _hash(citation: Citation) -> str:
    return fingerprint(citation.resource)[:8]
