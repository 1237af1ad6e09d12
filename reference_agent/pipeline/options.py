"""What the user asks of `enrich`. It is apart from `arguments`, which `--help` must import quickly."""

from pathlib import Path

from reference_agent.catalog.privacy import Privacy
from reference_agent.errors import UsageError
from reference_agent.evidence.origins.protocol import OriginOptions
from reference_agent.okf.bundle import VERSIONS
from reference_agent.pipeline.arguments import Arguments, as_texts


class EnrichOptions:
    """Making them refuses bad values, before anything is spent."""

    def __init__(self, given: Arguments, commit: bool = False) -> None:
        self.source_kind = given.source
        self.source = given.source_options()
        self.out = Path(given.out)
        self.model = given.model_options()
        self.tables = given.table_filter()
        self.web = given.crawl_policy()
        self.concepts = tuple(name.removesuffix(".md") for name in as_texts(given.concepts))
        self.privacy = Privacy(
            as_texts(given.private_columns), given.no_samples, as_texts(given.public_columns), given.samples
        )
        self.origins = OriginOptions(
            None if given.dbt is None else Path(given.dbt),
            as_texts(given.dbt_schemas),
            tuple(map(Path, as_texts(given.query_logs))),
            given.history,
            as_texts(given.history_projects),
            given.encoding,
        )
        self.refresh_after = given.refresh_after
        self.okf_version = given.okf_version
        self.force = given.force
        self.dry_run = given.dry_run
        self.commit = commit
        if self.okf_version not in (None, *VERSIONS):
            raise UsageError(f"The OKF version must be one of {VERSIONS}, not {self.okf_version!r}.")
