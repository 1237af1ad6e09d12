"""What a bundle knows of its data, gathered for the checks on a query."""

from reference_agent.catalog import Catalog
from reference_agent.documents.trap_fields import traps_in
from reference_agent.documents.view import BundleView
from reference_agent.sql.knowledge import Knowledge


def knowledge_of(view: BundleView) -> list[Knowledge]:
    """One for each of its catalogs."""
    return [_knowledge(view, catalog) for catalog in view.catalogs]


def _knowledge(view: BundleView, catalog: Catalog) -> Knowledge:
    documents = {ref: view.concepts[concept_id] for ref, concept_id in catalog.ids.items()}
    return Knowledge(
        catalog,
        view.profiles(catalog),
        traps={ref: traps_in(document) for ref, document in documents.items()},
        joins=[found.join for found in view.joins if found.catalog is catalog and found.join.columns],
        rejected_joins=view.rejected_joins,
        deprecated={ref for ref, document in documents.items() if document.deprecated},
    )
