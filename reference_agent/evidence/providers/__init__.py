"""The origins of claims that `enrich` reads. A new one is a module with a `read`, and a line here."""

from reference_agent.catalog.claims import Origin
from reference_agent.evidence.providers import dbt
from reference_agent.evidence.providers.protocol import Provider

PROVIDERS = (Provider(Origin.DBT, dbt.read),)
