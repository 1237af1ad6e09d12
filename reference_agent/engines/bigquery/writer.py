"""Descriptions into BigQuery, by one patch a table."""

from collections.abc import Iterator
from typing import Any

from google.api_core.exceptions import Forbidden, PreconditionFailed
from google.cloud import bigquery

from reference_agent.catalog import TABLE, Table
from reference_agent.engines.bigquery import service
from reference_agent.engines.bigquery.dialect import DIALECT
from reference_agent.engines.bigquery.service import REQUEST_SECONDS, RETRY, as_query_error
from reference_agent.engines.protocol import QueryError, SourceOptions, Touch
from reference_agent.engines.writing import Decide, DescriptionsChanged, DescriptionWriter

_RIGHT = "Writing descriptions takes bigquery.tables.update, which roles/bigquery.dataEditor has."


def connect(options: SourceOptions) -> DescriptionWriter:
    return BigQueryWriter(options)


class BigQueryWriter:
    def __init__(self, options: SourceOptions) -> None:
        project, _ = service.parse_dataset(options.dataset)
        self._client = service.open_client(options.billing_project, project)

    def describe(self, table: Table, decide: Decide) -> Touch | None:
        project, dataset, name = DIALECT.table_path(table.resource)
        reference = bigquery.DatasetReference(project, dataset).table(name)
        try:
            with as_query_error():
                return self._patch(self._client.get_table(reference, RETRY, REQUEST_SECONDS), decide)
        except QueryError as error:
            if isinstance(error.__cause__, Forbidden):
                raise QueryError(f"{str(error).rstrip('.')}. {_RIGHT}") from error
            if isinstance(error.__cause__, PreconditionFailed):
                raise DescriptionsChanged from error
            raise

    def close(self) -> None:
        self._client.close()  # type: ignore[no-untyped-call]

    def _patch(self, found: bigquery.Table, decide: Decide) -> Touch | None:
        """A patch replaces the whole schema, so each field goes back as it came, and the etag with it."""
        resource = found.to_api_repr()
        parts = {TABLE: resource, **dict(_fields(resource.get("schema", {}), ""))}
        texts = decide({name: part.get("description") or "" for name, part in parts.items()})
        if not texts:
            return None
        for name, text in texts.items():
            parts[name]["description"] = text
        changed = sorted({"description" if name == TABLE else "schema" for name in texts})
        wanted = bigquery.Table.from_api_repr(resource)
        patched = self._client.update_table(wanted, changed, retry=RETRY, timeout=REQUEST_SECONDS)
        return Touch(str(found.modified), str(patched.modified))


def _fields(parent: dict[str, Any], prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for field in parent.get("fields", ()):
        yield prefix + field["name"], field
        yield from _fields(field, f"{prefix}{field['name']}.")
