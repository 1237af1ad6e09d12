"""Turn a dataset and its documentation into an Open Knowledge Format bundle.

The names in `__all__` are the public API. Every submodule is internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

__all__ = [
    "BundleError",
    "Concept",
    "Context",
    "Finding",
    "Hit",
    "Impact",
    "MetricSql",
    "OpenedBundle",
    "QueryResult",
    "Report",
    "UsageError",
    "Visualization",
    "check",
    "context",
    "enrich",
    "impact",
    "metric",
    "open_bundle",
    "query",
    "search",
    "validate",
    "visualize",
]

if TYPE_CHECKING:
    from reference_agent._api import (
        BundleError,
        Concept,
        Context,
        Finding,
        Hit,
        Impact,
        MetricSql,
        OpenedBundle,
        QueryResult,
        Report,
        UsageError,
        Visualization,
        check,
        context,
        enrich,
        impact,
        metric,
        open_bundle,
        query,
        search,
        validate,
        visualize,
    )
else:

    def __getattr__(name: str) -> object:
        # Loaded at first use, since every command imports this package and most need little of it.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("reference_agent._api"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
