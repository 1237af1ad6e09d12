"""What the reader of an origin is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from reference_agent.catalog import Catalog, Origin, Profile, TableRef
from reference_agent.catalog.claims import Claim
from reference_agent.catalog.dbt_project import KnownProject
from reference_agent.catalog.privacy import Privacy
from reference_agent.engines import Source
from reference_agent.evidence.lineage.tracing import TableSql


@dataclass(frozen=True)
class OriginOptions:
    """The origins that the user names."""

    dbt: Path | None = None
    dbt_schemas: tuple[str, ...] = ()  # each `FROM=TO`
    query_logs: tuple[Path, ...] = ()
    history: bool = False  # read the engine's own
    history_projects: tuple[str, ...] = ()  # on BigQuery; empty for the billing project
    encoding: str | None = None  # of the logs; None to detect it


@dataclass(frozen=True)
class OriginInput:
    options: OriginOptions
    catalog: Catalog
    source: Source | None = None
    privacy: Privacy = field(default_factory=Privacy)
    profiles: Mapping[TableRef, Profile] = field(default_factory=dict)  # empty unless it `needs_profiles`
    claims: Sequence[Claim] = ()  # likewise: all that is stored, such as the SQL of dbt's models


@dataclass
class OriginReport:
    """All that an origin says in this run. Its earlier claims leave, except those for which `keeps` is true.

    An origin that could not be read gives a notice, and keeps all.
    """

    claims: list[Claim] = field(default_factory=list)
    notices: list[tuple[str, str]] = field(default_factory=list)  # a table's ref or a file, and a sentence
    keeps: Callable[[Claim], bool] = lambda claim: False
    models: Iterable[TableSql] = ()  # each after those that it reads
    project: KnownProject | None = None  # what a later change is judged against


@dataclass(frozen=True)
class OriginReader:
    """`read` gives None if its origin was not named, and raises `UsageError` to refuse the run."""

    origin: Origin
    read: Callable[[OriginInput], OriginReport | None]
    needs_profiles: bool = False  # the others are read first, so that their marks of personal data count
