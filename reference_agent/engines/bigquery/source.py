"""BigQuery datasets, under one byte budget."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from google.api_core.exceptions import BadRequest, ClientError, Forbidden
from google.cloud import bigquery

from reference_agent.catalog import Catalog, Column, Table
from reference_agent.engines.bigquery import service
from reference_agent.engines.bigquery.budget import Budget, most_billed
from reference_agent.engines.bigquery.datasets import read_datasets
from reference_agent.engines.bigquery.dialect import DIALECT
from reference_agent.engines.bigquery.service import REQUEST_SECONDS, RETRY, Metadata, TableId, as_query_error
from reference_agent.engines.bigquery.views import base_tables, ids_read
from reference_agent.engines.datasets import (
    catalog_of,
    refuse_schemas,
)
from reference_agent.engines.protocol import (
    QUERY_SECONDS,
    NotAffordable,
    QueryError,
    Row,
    Source,
    SourceOptions,
)
from reference_agent.engines.running import Running
from reference_agent.engines.statements import one_statement

LABELS = {"tool": "reference-agent"}


def connect(options: SourceOptions) -> Source:
    refuse_schemas(options, "on BigQuery, --dataset names the schema")
    return BigQuerySource(options)


class BigQuerySource:
    def __init__(self, options: SourceOptions) -> None:
        self._project, self._dataset = service.parse_dataset(options.dataset)
        self._client = service.open_client(options.billing_project, self._project)
        self._options = options
        self._metadata = Metadata(self._client)
        self._budget = Budget(options.max_bytes)
        self._scan = options.scan
        self._estimates: dict[str, int] = {}
        self._jobs: Running[bigquery.QueryJob] = Running(lambda job: job.cancel(retry=None, timeout=1))

    @property
    def bytes_billed(self) -> int:
        return self._budget.spent

    @property
    def bytes_left(self) -> int:
        return self._budget.left

    def read_catalog(self) -> Catalog:
        self._metadata.forget()
        return catalog_of(DIALECT, read_datasets(self._client, self._metadata, self._options), self._options)

    def sample_rows(self, table: Table, columns: Sequence[Column], limit: int) -> list[dict[str, Any]]:
        name = table.name.removesuffix("*") + table.shards[-1] if table.shards else table.name
        project, dataset, _ = DIALECT.table_path(table.resource)
        found = self._metadata.get(TableId(project, dataset, name))
        # One field with a policy tag would have the whole call refused.
        wanted = {column.name for column in columns} - {c.path[0] for c in table.columns if c.policy_tagged}
        if table.kind != "table" or isinstance(found, str) or not wanted:
            return []
        fields = [field for field in found.schema if field.name in wanted]  # values come in this order
        with as_query_error():
            try:
                rows = self._client.list_rows(found, fields, limit, retry=RETRY, timeout=REQUEST_SECONDS)
                return [dict(row.items()) for row in rows]
            except (Forbidden, BadRequest):  # row-level security refuses this call, yet allows queries
                return []

    def estimate(self, sql: str) -> int:
        if sql not in self._estimates:
            dry_run = self._dry_run(sql)
            named = base_tables(ids_read(sql, self._project, self._dataset), self._metadata)
            # The dry run also sees through table functions and views that we cannot read or parse.
            seen = [
                TableId(each.project, each.dataset_id, each.table_id) for each in dry_run.referenced_tables
            ]
            reported = base_tables(seen, self._metadata)
            for table, kind in (named | reported).items():
                is_allowed = any(
                    fnmatchcase(name, glob) for glob in self._scan for name in (table.name, str(table))
                )
                if kind == "EXTERNAL" and not is_allowed:
                    raise NotAffordable(
                        f"the cost of the external table {table.name} cannot be estimated, "
                        f"and --scan does not name it"
                    )
            self._estimates[sql] = most_billed(
                dry_run.total_bytes_processed or 0, max(len(named), len(reported))
            )
        return self._estimates[sql]

    def query(self, sql: str) -> list[Row]:
        estimate = self.estimate(sql)
        try:
            return self._run(sql, self._budget.reserve(estimate, estimate))
        except _OverLimit:
            # The table is external or has just grown. The refusal was free, so offer all that is left.
            return self._run(sql, self._budget.reserve(estimate + 1, self._budget.left))

    def check(self, sql: str) -> None:
        if self._dry_run(one_statement(sql, DIALECT)).statement_type != "SELECT":
            raise QueryError("Only a SELECT query is allowed.")

    def close(self) -> None:
        self._jobs.stop()
        self._client.close()  # type: ignore[no-untyped-call]

    def _start(self, sql: str, **settings: object) -> bigquery.QueryJob:
        self._jobs.refuse_if_stopped()
        config = bigquery.QueryJobConfig(labels=LABELS, **settings)
        # A job that is started again could be billed again.
        return self._client.query(sql, config, retry=RETRY, timeout=REQUEST_SECONDS, job_retry=None)

    def _dry_run(self, sql: str) -> bigquery.QueryJob:
        with as_query_error():
            job = self._start(sql, dry_run=True, use_query_cache=False)
        if job.error_result:
            raise QueryError(job.error_result.get("message"))
        return job

    def _run(self, sql: str, reserved: int) -> list[Row]:
        billed = reserved  # after a timeout or a lost answer, assume the worst
        try:
            with as_query_error():
                job = self._start(
                    sql, maximum_bytes_billed=reserved, job_timeout_ms=int(QUERY_SECONDS * 1000)
                )
                with self._jobs.track(job):
                    result = job.result(retry=RETRY, timeout=QUERY_SECONDS + REQUEST_SECONDS, job_retry=None)
                    rows = [tuple(row) for row in result]
            if job.total_bytes_billed is not None:
                billed = job.total_bytes_billed
            return rows
        except QueryError as error:
            reasons = {detail.get("reason") for detail in getattr(error.__cause__, "errors", ())}
            if "bytesBilledLimitExceeded" in reasons:
                billed = 0
                raise _OverLimit("it would bill more than --max-bytes leaves") from error
            if isinstance(error.__cause__, ClientError) and not reasons & {"stopped", "timeout"}:
                billed = 0  # a query that fails is free, but one that is stopped is not
            raise
        finally:
            self._budget.settle(reserved, billed)


class _OverLimit(NotAffordable):
    """BigQuery refused a query at its `maximum_bytes_billed`."""
