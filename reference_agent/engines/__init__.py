"""One module an engine, behind one protocol."""

from importlib import import_module

from reference_agent.engines.protocol import NotAffordable, QueryError, Row, Source, SourceOptions
from reference_agent.errors import UsageError

__all__ = ["KINDS", "NotAffordable", "QueryError", "Row", "Source", "SourceOptions", "open_source"]

# Each module has a function `connect(options) -> Source`, and loads its client only when it is chosen.
KINDS = {
    "bq": "bigquery",
    "duckdb": "duckdb",
    "sqlite": "sqlite",
    "postgres": "postgres",
    "files": "files",
}


def open_source(kind: str, options: SourceOptions) -> Source:
    """Open a dataset read-only, or raise `UsageError`. The caller closes it."""
    if kind not in KINDS:
        raise UsageError(f"There is no source {kind!r}. Choose one of {', '.join(KINDS)}.")
    source: Source = import_module(f"{__name__}.{KINDS[kind]}.source").connect(options)
    return source
