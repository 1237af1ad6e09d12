"""Privacy as a run would follow it through a catalog's views, before anything is measured."""

from reference_agent.catalog.lineage import Lineage
from reference_agent.evidence.lineage.tracing import Tracer, trace_views
from reference_agent.evidence.privacy.following import follow, known_tables


def through_views(catalog, privacy):
    lineage = Lineage(catalog, trace_views(catalog, Tracer(catalog)))
    return follow(catalog, lineage, known_tables(catalog, lineage), privacy, {}, ())
