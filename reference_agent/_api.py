"""The Python API. It returns results, prints nothing, and works inside a running event loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal

from reference_agent.agents.settings import ModelOptions
from reference_agent.catalog.privacy import Privacy
from reference_agent.defaults import DEFAULT_MODEL, REFRESH_AFTER
from reference_agent.engines import SourceOptions
from reference_agent.errors import UsageError as UsageError
from reference_agent.evidence.origins.protocol import ProviderOptions
from reference_agent.findings import Finding as Finding
from reference_agent.formats.text import known_encoding
from reference_agent.lint.validation import validate as validate
from reference_agent.okf import links, trust
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.errors import BundleError as BundleError
from reference_agent.passwords import refuse_misplaced
from reference_agent.pipeline.loop import run_to_end
from reference_agent.pipeline.options import EnrichOptions, TableFilter
from reference_agent.pipeline.report import Report as Report
from reference_agent.retrieval.checking import check as check
from reference_agent.retrieval.contexts import Context as Context
from reference_agent.retrieval.contexts import context as context
from reference_agent.retrieval.ranking import Hit as Hit
from reference_agent.retrieval.ranking import search as search
from reference_agent.visualization import Visualization as Visualization
from reference_agent.visualization import visualize as visualize
from reference_agent.web.policy import CrawlPolicy


@dataclass(frozen=True)
class Concept:
    id: str
    type: str
    title: str
    description: str
    tags: list[str]
    trust: trust.Trust
    links: list[str]  # the ids of the concepts that it links to
    frontmatter: dict[str, Any]
    body: str


@dataclass(frozen=True)
class OpenedBundle:
    root: Path
    version: str
    concepts: dict[str, Concept]  # by id
    unreadable: dict[str, str]  # by path, the cause


def open_bundle(bundle: str | PathLike[str]) -> OpenedBundle:
    """Read any OKF bundle as it is now."""
    folder = Bundle.existing(bundle)
    contents = folder.scan()
    version = folder.version(contents.concepts.values())
    concepts = {
        concept_id: Concept(
            id=concept_id,
            type=document.text("type"),
            title=document.text("title"),
            description=document.text("description"),
            tags=document.tags,
            trust=trust.trust_of(document),
            links=links.edges(concept_id, document, contents.concepts, version),
            frontmatter=document.fields,
            body=document.body,
        )
        for concept_id, document in contents.concepts.items()
    }
    unreadable = {path: f"line {error.line}: {error}" for path, error in contents.unreadable.items()}
    return OpenedBundle(folder.root, version, concepts, unreadable)


def enrich(
    source: str,
    dataset: str | PathLike[str] | Sequence[str],
    out: str | PathLike[str],
    *,
    schema: str | Sequence[str] | None = None,
    billing_project: str | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    encoding: str | None = None,
    concepts: Sequence[str] = (),
    model: str = DEFAULT_MODEL,
    model_url: str | None = None,
    concurrency: int = 8,
    max_model_calls: int | None = None,
    guidance: str = "",
    web_seeds: Sequence[str] = (),
    web_max_pages: int = CrawlPolicy.max_pages,
    web_max_depth: int = CrawlPolicy.max_depth,
    web_allowed_hosts: Sequence[str] = (),
    web_allowed_path_prefixes: Sequence[str] = (),
    web_denied_path_substrings: Sequence[str] = (),
    dbt: str | PathLike[str] | None = None,
    dbt_schemas: Sequence[str] = (),
    query_logs: Sequence[str | PathLike[str]] = (),
    history: bool = False,
    history_projects: Sequence[str] = (),
    no_samples: bool = False,
    samples: bool = False,
    private_columns: Sequence[str] = (),
    public_columns: Sequence[str] = (),
    max_bytes: int = SourceOptions.max_bytes,
    max_slot_hours: float = SourceOptions.max_slot_hours,
    scan: Sequence[str] = (),
    refresh_after: timedelta = REFRESH_AFTER,
    okf_version: Literal["0.1", "0.2", "0.3"] | None = None,
    force: bool = False,
    dry_run: bool = False,
) -> Report:
    """Write or update a dataset's bundle. The arguments are the command's flags; `guidance` is the text.

    Raises `UsageError` or `BundleError` if nothing can start. What fails later is in `Report.failed`.
    """
    refuse_misplaced(locals() | {"guidance": ""})
    from reference_agent.pipeline import enrich as pipeline

    if samples and no_samples:
        raise UsageError("Give `samples` or `no_samples`, not both.")
    first, *more = [fspath(dataset)] if isinstance(dataset, str | PathLike) else dataset or [""]
    encoding = None if encoding is None else known_encoding(encoding)
    options = EnrichOptions(
        source_kind=source,
        source=SourceOptions(
            first,
            _texts(schema or ()),
            billing_project,
            max_bytes,
            _texts(scan),
            tuple(more),
            encoding=encoding,
            max_slot_hours=max_slot_hours,
        ),
        out=Path(out),
        model=ModelOptions(model, model_url, concurrency, max_model_calls, guidance),
        concepts=_texts(concepts),
        tables=TableFilter(_texts(include), _texts(exclude)),
        privacy=Privacy(_texts(private_columns), no_samples, _texts(public_columns), samples),
        web=CrawlPolicy(
            _texts(web_seeds),
            web_max_pages,
            web_max_depth,
            _texts(web_allowed_hosts),
            _texts(web_allowed_path_prefixes),
            _texts(web_denied_path_substrings),
        ),
        origins=ProviderOptions(
            None if dbt is None else Path(dbt),
            _texts(dbt_schemas),
            tuple(map(Path, [query_logs] if isinstance(query_logs, str | PathLike) else query_logs)),
            history,
            _texts(history_projects),
            encoding,
        ),
        refresh_after=refresh_after,
        okf_version=okf_version,
        force=force,
        dry_run=dry_run,
    )
    return run_to_end(pipeline.enrich(options))


def _texts(given: Sequence[str]) -> tuple[str, ...]:
    """A bare string is one item. Taken letter by letter, `private_columns="memo"` would hide nothing."""
    return (given,) if isinstance(given, str) else tuple(given)
