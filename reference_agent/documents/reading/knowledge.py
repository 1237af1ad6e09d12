"""What a bundle knows of its data, gathered for the checks on a query."""

from reference_agent.catalog import Catalog
from reference_agent.catalog.knowledge import Knowledge, by_table
from reference_agent.documents.reading.view import BundleView


def knowledge_of(view: BundleView) -> list[Knowledge]:
    """One for each of its catalogs."""
    return [_knowledge(view, catalog) for catalog in view.catalogs]


def _knowledge(view: BundleView, catalog: Catalog) -> Knowledge:
    return Knowledge(
        catalog,
        view.profiles(catalog),
        traps=view.traps(catalog),
        joins=by_table(found.join for found in view.joins if found.catalog is catalog and found.join.columns),
        rejected_joins=by_table(view.rejected_joins),
        deprecated={ref: not view.live_id(catalog, ref) for ref in catalog.ids},
    )
