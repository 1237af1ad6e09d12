"""What a query will cost at most, found by a free dry run, and which tables no query can measure."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import NamedTuple

from google.cloud import bigquery

from reference_agent.engines.bigquery.budget import most_billed
from reference_agent.engines.bigquery.service import Metadata, TableId
from reference_agent.engines.bigquery.views import ids_read, tables_behind
from reference_agent.engines.protocol import NotAffordable, NotQueryable, Rejected

_UNKNOWN_SIZE = 2**30  # the limit for a table behind a row policy whose metadata we may not read
_LEGACY = "GoogleSQL cannot read a view in legacy SQL"
# Refusals that no later run would escape, by the words that BigQuery uses. It gives them no code.
_OBSTACLES = {
    "legacy SQL": _LEGACY,
    "Drive credentials": "it lies in Google Drive, which needs credentials with the Drive scope"
    " (gcloud auth login --enable-gdrive-access --update-adc) and access to the file",
    "partition elimination": "it requires a partition filter that cannot be given from outside",
}


class Estimate(NamedTuple):
    bytes: int
    size: int  # of the whole tables that the query reads
    is_hidden: bool  # by row-level security, so that `bytes` is only that size


def has_row_policy(job: bigquery.QueryJob) -> bool:
    statistics = job._properties.get("statistics", {})  # the client has no property for it
    return bool(statistics.get("rowLevelSecurityStatistics", {}).get("rowLevelSecurityApplied"))


class Estimates:
    def __init__(
        self,
        dry_run: Callable[[str], bigquery.QueryJob],
        metadata: Metadata,
        default_dataset: tuple[str, str],
        scan: tuple[str, ...],
    ) -> None:
        self._dry_run, self._metadata = dry_run, metadata
        self._default_dataset, self._scan = default_dataset, scan
        self._known: dict[str, Estimate] = {}

    def of(self, sql: str) -> Estimate:
        if sql not in self._known:
            self._known[sql] = self._estimate(sql)
        return self._known[sql]

    def _estimate(self, sql: str) -> Estimate:
        named = self._stored_tables(ids_read(sql, *self._default_dataset))
        try:
            job = self._dry_run(sql)
        except Rejected as error:
            for words, obstacle in _OBSTACLES.items():
                if words in str(error):
                    raise NotQueryable(obstacle) from error
            raise
        # The dry run also sees through table functions and views that we cannot read or parse.
        seen = [TableId(each.project, each.dataset_id, each.table_id) for each in job.referenced_tables]
        reported = self._stored_tables(seen)
        count = max(len(named), len(reported))
        sizes = [table.num_bytes if table else None for table in (named | reported).values()] or [None]
        size = most_billed(sum(_UNKNOWN_SIZE if each is None else each for each in sizes), count)
        if has_row_policy(job):
            return Estimate(size, size, is_hidden=True)
        return Estimate(most_billed(job.total_bytes_processed or 0, count), size, is_hidden=False)

    def _stored_tables(self, ids: list[TableId]) -> dict[TableId, bigquery.Table | None]:
        """The tables behind any views. Raises if one of them, or of the views, is not to be queried."""
        stored = {}
        for table_id, table in tables_behind(ids, self._metadata).items():
            kind = table.table_type if table else None
            if table and table.view_use_legacy_sql:
                raise NotQueryable(_LEGACY)
            if table and table.view_query and table.to_api_repr()["view"].get("privacyPolicy"):
                raise NotQueryable("the view has an analysis rule, which allows only certain queries")
            names = (table_id.name, str(table_id))
            if kind == "EXTERNAL" and not any(fnmatchcase(n, glob) for glob in self._scan for n in names):
                raise NotAffordable(
                    f"the cost of the external table {table_id.name} cannot be estimated, "
                    f"and --scan does not name it"
                )
            if kind != "VIEW":
                stored[table_id] = table
        return stored
