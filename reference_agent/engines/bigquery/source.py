"""BigQuery datasets, under one byte budget."""

from collections.abc import Iterator, Sequence
from typing import Any

from google.api_core.exceptions import BadRequest, ClientError, Forbidden
from google.cloud import bigquery

from reference_agent.catalog import Catalog, Column, Table
from reference_agent.engines.bigquery import service
from reference_agent.engines.bigquery.budget import Budget
from reference_agent.engines.bigquery.datasets import read_datasets
from reference_agent.engines.bigquery.dialect import DIALECT
from reference_agent.engines.bigquery.estimates import Estimates, has_row_policy
from reference_agent.engines.bigquery.hidden_inputs import with_hidden_inputs
from reference_agent.engines.bigquery.history import read_jobs
from reference_agent.engines.bigquery.reach import Reach
from reference_agent.engines.bigquery.service import REQUEST_SECONDS, RETRY, Metadata, TableId, as_query_error
from reference_agent.engines.datasets import catalog_of, refuse_schemas
from reference_agent.engines.history import LoggedQuery
from reference_agent.engines.protocol import (
    QUERY_SECONDS,
    NotAffordable,
    QueryError,
    Rejected,
    Row,
    Source,
    SourceOptions,
    TooLarge,
)
from reference_agent.engines.running import Running
from reference_agent.engines.statements import one_statement
from reference_agent.errors import UsageError

LABELS = {"tool": "reference-agent"}


def connect(options: SourceOptions) -> Source:
    refuse_schemas(options, "on BigQuery, --dataset names the schema")
    return BigQuerySource(options)


class BigQuerySource:
    def __init__(self, options: SourceOptions) -> None:
        project, dataset = service.parse_dataset(options.dataset)
        self._client = service.open_client(options.billing_project, project, reads_drive=bool(options.scan))
        self._options = options
        self._metadata = Metadata(self._client, options.touches)
        self._budget = Budget(options.max_bytes)
        self._reach = Reach(self._metadata)
        self._estimates = Estimates(
            self._dry_run, self._metadata, self._reach, (project, dataset), options.scan
        )
        self._partitions: dict[str, list[Row]] = {}
        self._location: str | None = None
        self._jobs: Running[bigquery.QueryJob] = Running(lambda job: job.cancel(retry=None, timeout=1))

    @property
    def bytes_billed(self) -> int:
        return self._budget.spent

    @property
    def bytes_left(self) -> int:
        return self._budget.left

    def read_catalog(self) -> Catalog:
        self._metadata.forget()
        datasets = read_datasets(self._client, self._metadata, self._options)
        self._location = next((each.location for each in datasets if each.location), None)
        return with_hidden_inputs(catalog_of(DIALECT, datasets, self._options), self._reach, self._metadata)

    def require_queries(self) -> None:
        try:
            self._dry_run("SELECT 1", self._location)  # an organization may allow jobs only where its data is
        except QueryError as error:
            remedy = (
                "Give --billing-project a project in which this account has roles/bigquery.jobUser."
                if isinstance(error, Rejected)
                else "Try again."
            )
            project, cause = self._client.project, str(error).rstrip(".")
            raise UsageError(f"Cannot run queries in the project {project}: {cause}. {remedy}") from None

    def hides_rows(self, table: Table, relation: str) -> bool:
        try:
            return self._estimates.of(f"SELECT 1 FROM {relation} AS _t").is_hidden
        except QueryError:
            return False  # the query that follows meets the same refusal, and reports it

    def history(self, projects: Sequence[str]) -> Iterator[LoggedQuery]:
        for project in dict.fromkeys(projects or [self._client.project]):
            yield from read_jobs(self._client, project, LABELS)

    def sample_rows(
        self, table: Table, columns: Sequence[Column], limit: int, skip: int = 0
    ) -> list[dict[str, Any]]:
        name = table.shard_name(table.shards[-1]) if table.shards else table.name
        project, dataset, _ = DIALECT.table_path(table.resource)
        found = self._metadata.get(TableId(project, dataset, name))
        # One field with a policy tag would have the whole call refused.
        wanted = {column.name for column in columns} - {c.path[0] for c in table.columns if c.policy_tagged}
        if table.kind != "table" or isinstance(found, str) or not wanted:
            return []
        if self._metadata.is_federated(TableId(project, dataset, name)):
            return []
        fields = [field for field in found.schema if field.name in wanted]  # values come in this order
        with as_query_error():
            try:
                rows = self._client.list_rows(
                    found, fields, limit, start_index=skip or None, retry=RETRY, timeout=REQUEST_SECONDS
                )
                return [dict(row.items()) for row in rows]
            except (Forbidden, BadRequest):  # row-level security refuses this call, yet allows queries
                return []

    def estimate(self, sql: str) -> int:
        return self._estimates.of(sql).bytes

    def query(self, sql: str) -> list[Row]:
        if ".INFORMATION_SCHEMA.PARTITIONS " not in sql:
            return self._query(sql)
        if sql not in self._partitions:  # several steps of a run ask, and BigQuery caches no such answer
            self._partitions[sql] = self._query(sql)
        return self._partitions[sql]

    def check(self, sql: str, seconds: float | None = None) -> None:
        if self._dry_run(one_statement(sql, DIALECT)).statement_type != "SELECT":
            raise QueryError("Only a SELECT query is allowed.")

    def close(self) -> None:
        self._jobs.stop()
        self._client.close()  # type: ignore[no-untyped-call]

    def _start(self, sql: str, location: str | None = None, **settings: object) -> bigquery.QueryJob:
        self._jobs.refuse_if_stopped()
        config = bigquery.QueryJobConfig(labels=LABELS, **settings)
        # A job that is started again could be billed again.
        return self._client.query(
            sql, config, location=location, retry=RETRY, timeout=REQUEST_SECONDS, job_retry=None
        )

    def _dry_run(self, sql: str, location: str | None = None) -> bigquery.QueryJob:
        try:
            with as_query_error():
                job = self._start(sql, location, dry_run=True, use_query_cache=False)
        except QueryError as error:
            if isinstance(error.__cause__, ClientError):
                raise Rejected(str(error)) from error.__cause__
            raise
        if job.error_result:
            raise Rejected(job.error_result.get("message"))
        return job

    def _query(self, sql: str) -> list[Row]:
        estimate = self._estimates.of(sql)
        try:
            return self._run(sql, self._budget.reserve(estimate.bytes, estimate.bytes))
        except _RefusedAtCap:
            if estimate.is_hidden:
                raise  # we would never learn what it cost
            # The table is external or has just grown. The refusal was free, so offer all that is left.
            return self._run(sql, self._budget.reserve(estimate.bytes + 1, self._budget.left))

    def _run(self, sql: str, reserved: int) -> list[Row]:
        billed = reserved  # after a timeout or a lost answer, assume the worst
        try:
            with as_query_error():
                job = self._start(
                    sql, None, maximum_bytes_billed=reserved, job_timeout_ms=int(QUERY_SECONDS * 1000)
                )
                with self._jobs.track(job):
                    result = job.result(retry=RETRY, timeout=QUERY_SECONDS + REQUEST_SECONDS, job_retry=None)
                    rows = [tuple(row) for row in result]
            if has_row_policy(job):  # its bill is hidden
                billed = min(reserved, self._estimates.of(sql).size)
            elif job.total_bytes_billed is not None:
                billed = job.total_bytes_billed
            return rows
        except QueryError as error:
            reasons = {detail.get("reason") for detail in getattr(error.__cause__, "errors", ())}
            if "bytesBilledLimitExceeded" in reasons:
                billed = 0
                raise _RefusedAtCap("it would bill more than --max-bytes leaves") from error
            if isinstance(error.__cause__, ClientError) and not reasons & {"stopped", "timeout"}:
                billed = 0  # a query that fails is free, but one that is stopped is not
            if "resourcesExceeded" in reasons:
                raise TooLarge(str(error)) from error
            raise
        finally:
            self._budget.settle(reserved, billed)


class _RefusedAtCap(NotAffordable):
    """BigQuery refused a query at its `maximum_bytes_billed`."""
