"""What the user asks of `enrich`."""

from dataclasses import dataclass, field
from datetime import timedelta
from fnmatch import fnmatchcase
from pathlib import Path

from reference_agent.agents.settings import ModelOptions
from reference_agent.catalog.privacy import Privacy
from reference_agent.defaults import REFRESH_AFTER
from reference_agent.engines import SourceOptions
from reference_agent.errors import UsageError
from reference_agent.evidence.origins.protocol import OriginOptions
from reference_agent.okf.bundle import VERSIONS
from reference_agent.web.policy import CrawlPolicy


@dataclass(frozen=True)
class TableFilter:
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def admits(self, *spellings: str) -> bool:
        """Given a table's ref, its id and its bare name."""

        def matches(globs: tuple[str, ...]) -> bool:
            return any(glob == text or fnmatchcase(text, glob) for glob in globs for text in spellings)

        return (not self.include or matches(self.include)) and not matches(self.exclude)


@dataclass(frozen=True)
class EnrichOptions:
    source_kind: str
    source: SourceOptions
    out: Path
    model: ModelOptions
    concepts: tuple[str, ...] = ()
    tables: TableFilter = field(default_factory=TableFilter)
    privacy: Privacy = field(default_factory=Privacy)
    web: CrawlPolicy = field(default_factory=CrawlPolicy)
    origins: OriginOptions = field(default_factory=OriginOptions)
    refresh_after: timedelta = REFRESH_AFTER
    okf_version: str | None = None
    force: bool = False
    dry_run: bool = False
    commit: bool = False

    def __post_init__(self) -> None:
        if self.okf_version not in (None, *VERSIONS):
            raise UsageError(f"The OKF version must be one of {VERSIONS}, not {self.okf_version!r}.")
