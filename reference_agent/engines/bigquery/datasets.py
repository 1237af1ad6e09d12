"""The datasets that `--dataset` names or matches, and those that the bundle has besides."""

from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase

from google.api_core.exceptions import BadRequest, Forbidden, NotFound, Unauthorized
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery

from reference_agent.catalog import Dataset
from reference_agent.engines.bigquery import service
from reference_agent.engines.bigquery.dialect import DIALECT
from reference_agent.engines.bigquery.service import REQUEST_SECONDS, RETRY, Metadata, as_query_error
from reference_agent.engines.bigquery.tables import TableReader, dataset_url
from reference_agent.engines.datasets import is_glob
from reference_agent.engines.protocol import QueryError, SourceOptions
from reference_agent.errors import UsageError
from reference_agent.okf.markup import some

REMEDIES = (
    ((NotFound, BadRequest), "Check the spelling of --dataset PROJECT.DATASET; letter case counts."),
    ((Forbidden,), "Check its spelling, and that your account has roles/bigquery.dataViewer on it."),
    ((Unauthorized, GoogleAuthError), service.LOG_IN),
    ((object,), "Check the network and BIGQUERY_EMULATOR_HOST, and try again."),
)


def read_datasets(client: bigquery.Client, metadata: Metadata, options: SourceOptions) -> list[Dataset]:
    paths = (DIALECT.table_path(f"{resource}/tables/_") for resource in options.documented)
    documented = {(path[0], path[1]) for path in paths if path}
    found: dict[tuple[str, str], Dataset] = {}
    for project, wanted in map(service.parse_dataset, (options.dataset, *options.more_datasets)):
        try:
            for name in _matching(client, project, wanted) if is_glob(wanted) else [wanted]:
                found[project, name] = _read(client, metadata, project, name)
        except QueryError as error:
            remedy = next(remedy for causes, remedy in REMEDIES if isinstance(error.__cause__, causes))
            cause = str(error).rstrip(".")
            raise UsageError(f"Cannot read the dataset {project}.{wanted}: {cause}. {remedy}") from None
        for owner, name in documented - found.keys():
            if owner == project and fnmatchcase(name, wanted):  # dropped, so its tables are deprecated
                found[owner, name] = Dataset(name, dataset_url(owner, name), (), (owner, name))
    for place in documented - found.keys():
        with suppress(QueryError):  # another account may look after it
            found[place] = replace(_read(client, metadata, *place), is_asked_for=False)
    return [found[place] for place in sorted(found)]


def _matching(client: bigquery.Client, project: str, glob: str) -> list[str]:
    with as_query_error():
        listed = client.list_datasets(project, retry=RETRY, timeout=REQUEST_SECONDS, page_size=1000)
        names = sorted(dataset.dataset_id for dataset in listed)
    if matching := [name for name in names if fnmatchcase(name, glob)]:
        return matching
    raise UsageError(
        f"No dataset of {project} matches {glob!r}. This account sees: {some(names, 40) or 'none'}."
    )


def _read(client: bigquery.Client, metadata: Metadata, project: str, name: str) -> Dataset:
    reference = bigquery.DatasetReference(project, name)
    with as_query_error():
        found = client.get_dataset(reference, RETRY, REQUEST_SECONDS)
        listed = client.list_tables(reference, retry=RETRY, timeout=REQUEST_SECONDS, page_size=1000)
        types = {table.table_id: table.table_type for table in listed}
    return Dataset(
        name=name,
        resource=dataset_url(project, name),
        tables=TableReader(project, name, types, metadata).read(),
        qualifier=(project, name),
        description=found.description or "",
        labels=dict(sorted(found.labels.items())),
        location=found.location or "",
    )
