"""The origins of claims that `enrich` reads. A new one is a module with a `read`, and a line here."""

from reference_agent.catalog import Origin
from reference_agent.evidence.origins import dbt, history, view_filters
from reference_agent.evidence.origins.protocol import OriginReader

ORIGIN_READERS = (
    OriginReader(Origin.DBT, dbt.read),
    OriginReader(Origin.HISTORY, history.refuse_early),
    OriginReader(Origin.HISTORY, history.read, needs_profiles=True),
    OriginReader(Origin.SOURCE, view_filters.read, needs_profiles=True),
)
