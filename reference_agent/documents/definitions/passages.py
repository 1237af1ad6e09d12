"""What an origin says of a metric, as the text of its Reference."""

from reference_agent.catalog import Catalog, Origin
from reference_agent.catalog.claims import Claim, Metric
from reference_agent.documents.definitions.homes import kind_of
from reference_agent.documents.pages.submission import Reference
from reference_agent.okf import markup
from reference_agent.store.citations import Citation


def described(claim: Claim, metric: Metric, catalog: Catalog, remark: str = "") -> Reference:
    """It has no SQL yet."""
    kind, speaker, place = kind_of(metric), claim.origin.speaker, claim.place
    title = markup.shortened(metric.title or metric.name, 120)
    page = f": {Citation(place.address, place.title).markdown}" if claim.origin is Origin.PAGE else ""
    origin = (
        f"The {'metric' if kind == 'metric' else 'segment'} {markup.code(metric.name)}, from {speaker}{page}."
    )
    said = f"{metric.description}." if metric.description[-1:].isalnum() else metric.description
    sentences = [markup.literal(said), origin, markup.literal(metric.definition), markup.literal(remark)]
    return Reference(
        kind=kind,
        title=title,
        description=markup.shortened(metric.description or f"{title}, from {speaker}.", 300),
        body=" ".join(filter(None, sentences)),
        concepts=tuple(catalog.ids[ref] for ref in (claim.table, *metric.other_tables) if ref in catalog.ids),
    )
